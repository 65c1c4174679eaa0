// What Azure says of an AKS cluster, reduced to what a node must know in order to work in it.
import type { GetManagedClusterResult } from "@pulumi/azure-native/containerservice";
import { AKS_LABELS, clusterLabel } from "../../core/basics/aks-labels";
import { refuse } from "../../core/basics/problems";
import { minorOf } from "../../core/spec/kubelet-releases";

/** The user-assigned identity that the cluster's nodes pull images with. */
export interface KubeletIdentity {
  /** Its resource id, to attach it to a VM. */
  readonly resourceId: string;
  /** Its client id, to sign in with. */
  readonly clientId: string;
  /** Its principal, to grant it a role such as AcrPull. */
  readonly objectId: string | undefined;
}

/** Where pods get their addresses from. With `own`, the cluster's owner installs a network plugin. */
export type PodNetwork = "overlay" | "node-subnet" | "pod-subnet" | "kubenet" | "own";

export interface ClusterFacts {
  readonly subscriptionId: string;
  readonly tenantId: string | undefined;
  readonly location: string;
  readonly nodeResourceGroup: string;
  readonly isNodeResourceGroupLocked: boolean;
  /** Whom the cloud provider signs in as. */
  readonly principalId: string | undefined;
  readonly kubeletIdentity: KubeletIdentity | undefined;
  readonly kubernetesVersion: string;
  readonly clusterDns: string;
  readonly labels: Record<string, string>;
  readonly podNetwork: PodNetwork;
  readonly usesCilium: boolean;
  readonly networkPolicy: string | undefined;
  readonly outboundType: string;
  readonly outboundPoolId: string | undefined;
  readonly usesProxy: boolean;
  /** The subnets of the cluster's own pools. There are none when AKS made the network itself. */
  readonly subnetIds: string[];
}

const DEFAULT_CLUSTER_DNS = "10.0.0.10";
const FIRST_WITH_STATELESS_CNI = 34;

function podNetworkOf({ networkProfile, agentPoolProfiles = [] }: GetManagedClusterResult): PodNetwork {
  const plugin = networkProfile?.networkPlugin?.toLowerCase();
  if (plugin !== "azure") return plugin === "kubenet" ? "kubenet" : "own";
  if (networkProfile?.networkPluginMode?.toLowerCase() === "overlay") return "overlay";
  return agentPoolProfiles.some(({ podSubnetID }) => podSubnetID) ? "pod-subnet" : "node-subnet";
}

function overlayLabels(version: string): Record<string, string> {
  return {
    [AKS_LABELS.overlay]: "true",
    [AKS_LABELS.podNetworkType]: "overlay",
    [AKS_LABELS.statelessCni]: String((minorOf(version) ?? 0) >= FIRST_WITH_STATELESS_CNI),
  };
}

/** Azure leaves `principalId` out for a user-assigned identity, although the SDK's type promises it. */
function principalOf({ identity, servicePrincipalProfile }: GetManagedClusterResult): string | undefined {
  const [userAssigned] = Object.values(identity?.userAssignedIdentities ?? {});
  return userAssigned?.principalId ?? identity?.principalId ?? servicePrincipalProfile?.clientId;
}

/** @internal */
export function factsOf(cluster: GetManagedClusterResult): ClusterFacts {
  const { id, networkProfile = {}, currentKubernetesVersion: kubernetesVersion } = cluster;
  const nodeResourceGroup =
    cluster.nodeResourceGroup ?? refuse("has no node resource group yet; wait until it is created");
  const subscriptionId = id.split("/")[2] ?? "";
  const { resourceId, clientId, objectId } = cluster.identityProfile?.kubeletidentity ?? {};
  const { outboundType = "loadBalancer", loadBalancerSku = "standard" } = networkProfile;
  const hasOutboundPool = outboundType.toLowerCase() === "loadbalancer" && loadBalancerSku.toLowerCase() === "standard";
  const loadBalancer = `/subscriptions/${subscriptionId}/resourceGroups/${nodeResourceGroup}/providers/Microsoft.Network/loadBalancers/kubernetes`;
  const podNetwork = podNetworkOf(cluster);
  const usesCilium = networkProfile.networkDataplane?.toLowerCase() === "cilium";
  return {
    subscriptionId,
    tenantId: cluster.identity?.tenantId,
    location: cluster.location,
    nodeResourceGroup,
    isNodeResourceGroupLocked: cluster.nodeResourceGroupProfile?.restrictionLevel === "ReadOnly",
    principalId: principalOf(cluster),
    kubeletIdentity: resourceId && clientId ? { resourceId, clientId, objectId } : undefined,
    kubernetesVersion,
    clusterDns: networkProfile.dnsServiceIP ?? DEFAULT_CLUSTER_DNS,
    labels: {
      ...clusterLabel(nodeResourceGroup),
      ...(podNetwork === "overlay" ? overlayLabels(kubernetesVersion) : {}),
      ...(usesCilium ? { [AKS_LABELS.dataplane]: "cilium" } : {}),
    },
    podNetwork,
    usesCilium,
    networkPolicy: networkProfile.networkPolicy?.toLowerCase(),
    outboundType,
    outboundPoolId: hasOutboundPool ? `${loadBalancer}/backendAddressPools/aksOutboundBackendPool` : undefined,
    usesProxy: Boolean(cluster.httpProxyConfig?.httpsProxy ?? cluster.httpProxyConfig?.httpProxy),
    subnetIds: (cluster.agentPoolProfiles ?? []).flatMap(({ vnetSubnetID }) => vnetSubnetID ?? []),
  };
}
