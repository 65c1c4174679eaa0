// `getAksCluster`: what Azure says of an AKS cluster, reduced to what a node must know in order to work in it.
import type { GetManagedClusterResult } from "@pulumi/azure-native/containerservice";
import * as pulumi from "@pulumi/pulumi";
import { AKS_LABELS, clusterLabel } from "../../core/basics/aks-labels";
import { formatProblem, refuse } from "../../core/basics/problems";
import { contractFromKubeconfig } from "../../core/cluster/kubeconfig";
import { minorOf } from "../../core/spec/kubelet-releases";
import { explained } from "../errors";
import { loadAzure } from "../peers";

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
type PodNetwork = "overlay" | "node-subnet" | "pod-subnet" | "kubenet" | "own";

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

/** The arguments of `getAksCluster`. */
export interface GetAksClusterArgs {
  /** The resource group that holds the cluster. */
  readonly resourceGroupName: pulumi.Input<string>;
  /** The cluster's name. */
  readonly name: pulumi.Input<string>;
}

/** Every field of a contract except the token. Spread it into a `NodeConfig`'s `contract`. None of it is secret. */
export interface AksClusterContract {
  /** The API server's URL. */
  readonly apiServer: pulumi.Output<string>;
  /** The cluster's CA, as PEM. */
  readonly caCert: pulumi.Output<string>;
  /** The address of the cluster's DNS service. */
  readonly clusterDns: pulumi.Output<string>;
  /** The version that the control plane runs. */
  readonly kubernetesVersion: pulumi.Output<string>;
  /** The labels that bring kube-proxy and the cluster's network plugin to a node. */
  readonly labels: pulumi.Output<Record<string, string>>;
}

/** The facts about an AKS cluster that its nodes need. */
export interface AksCluster {
  /** The cluster's resource id, which the `flex` provisioner needs. */
  readonly id: pulumi.Output<string>;
  /** The cluster's Azure region. */
  readonly location: pulumi.Output<string>;
  /** What a node needs in order to join, except the token. */
  readonly contract: AksClusterContract;
  /** The kubeconfig that `az aks get-credentials` gives. It is a secret. */
  readonly kubeconfig: pulumi.Output<string>;
  /** The resource group in which AKS keeps the cluster's nodes, and looks for them. */
  readonly nodeResourceGroup: pulumi.Output<string>;
  /** The load balancer pool through which nodes reach the internet, if they use one. */
  readonly outboundPoolId: pulumi.Output<string | undefined>;
  /** The identity that nodes pull images with. A cluster with a service principal has none. */
  readonly kubeletIdentity: pulumi.Output<KubeletIdentity | undefined>;
  /** @internal */
  readonly facts: pulumi.Output<ClusterFacts>;
}

/**
 * Looks up an AKS cluster. It needs `@pulumi/azure-native`, and the rights to read the cluster and to
 * list its user credentials.
 */
export function getAksCluster(args: GetAksClusterArgs, opts?: pulumi.InvokeOutputOptions): AksCluster {
  const azure = loadAzure("containerservice", "getAksCluster");
  const label = "The cluster given to getAksCluster";
  const query = { resourceGroupName: args.resourceGroupName, resourceName: args.name };
  const cluster = azure.getManagedClusterOutput(query, opts);
  const facts = cluster.apply((found) => explained(label, () => factsOf(found)));
  const kubeconfig = pulumi.secret(
    azure.listManagedClusterUserCredentialsOutput(query, opts).apply(({ kubeconfigs: [first] }) => {
      const { value } = first ?? explained(label, () => refuse("has no kubeconfig"));
      return Buffer.from(value, "base64").toString();
    }),
  );
  const server = pulumi.unsecret(
    kubeconfig.apply((text) => {
      const { apiServer, caCert } = explained(label, () =>
        contractFromKubeconfig(text, { onWarning: (warning) => void pulumi.log.warn(formatProblem(warning)) }),
      );
      return { apiServer, caCert };
    }),
  );
  return {
    id: cluster.id,
    location: facts.location,
    contract: {
      apiServer: server.apiServer,
      caCert: server.caCert,
      clusterDns: facts.clusterDns,
      kubernetesVersion: facts.kubernetesVersion,
      labels: facts.labels,
    },
    kubeconfig,
    nodeResourceGroup: facts.nodeResourceGroup,
    outboundPoolId: facts.outboundPoolId,
    kubeletIdentity: facts.kubeletIdentity,
    facts,
  };
}
