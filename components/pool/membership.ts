// What makes a pool's instances working members of an AKS cluster, and what is left for the user to do.
import * as pulumi from "@pulumi/pulumi";
import { AKS_LABELS } from "../../core/basics/aks-labels";
import { warningIf } from "../../core/basics/notices";
import type { Notice } from "../../core/basics/notices";
import { refuse } from "../../core/basics/problems";
import { isLabelValue } from "../../core/spec/labels";
import type { ClusterFacts } from "../cluster/aks-cluster";
import { evenIfUnknown } from "../config/node-config";
import { explained } from "../errors";
import { loadAzure } from "../peers";
import { isSameName, parseSubnetId } from "./azure";
import type { Subnet } from "./azure";
import type { NodePoolArgs } from "./node-pool-args";
import { traitsOf } from "./pool-config";
import type { Traits } from "./pool-config";

interface Placement {
  readonly resourceGroup: string;
  readonly subnetId: string;
  readonly subnet: Subnet;
  /** Looked up only for an overlay network, which needs it. */
  readonly vnetGuid: string | undefined;
}

export interface Membership {
  /** A part of a spec, to go beneath the pool's config. */
  readonly layer: Record<string, unknown>;
  readonly backendPoolIds: string[];
  readonly identityIds: string[];
  /** Whether each pod needs an address on the instance's own network interface. */
  readonly needsPodAddresses: boolean;
  readonly warnings: Notice[];
}

/** The subnet of a network that AKS has made itself. */
const MANAGED_SUBNET = "aks-subnet";
const LEAVE_ALONE = `or give the config the label ${AKS_LABELS.managed}=false, and do without Azure disks and load balancing`;

function isInClusterNetwork({ subnetIds, nodeResourceGroup }: ClusterFacts, { subnet }: Placement): boolean {
  if (subnetIds.length === 0) return isSameName(subnet.vnetResourceGroup, nodeResourceGroup);
  const isSameNetwork = (own: Subnet | undefined): boolean =>
    !!own && isSameName(own.vnetName, subnet.vnetName) && isSameName(own.vnetResourceGroup, subnet.vnetResourceGroup);
  return subnetIds.map(parseSubnetId).some(isSameNetwork);
}

function isInClusterSubnet(cluster: ClusterFacts, pool: Placement): boolean {
  return cluster.subnetIds.length === 0
    ? isInClusterNetwork(cluster, pool) && isSameName(pool.subnet.subnetName, MANAGED_SUBNET)
    : cluster.subnetIds.some((id) => isSameName(id, pool.subnetId));
}

/** The cloud provider deletes a NotReady Node whose VM it cannot find, and every Node starts NotReady. */
function locationLabels(cluster: ClusterFacts, { resourceGroup, subnet }: Placement): Record<string, string> {
  if (!isSameName(subnet.subscriptionId, cluster.subscriptionId)) {
    refuse(
      `is in another subscription than the cluster, where AKS cannot find the instances and would delete their Nodes; use the cluster's subscription, ${LEAVE_ALONE}`,
      ["subnetId"],
    );
  }
  if (isSameName(resourceGroup, cluster.nodeResourceGroup)) return {};
  if (!isLabelValue(resourceGroup)) {
    refuse(
      `cannot be a label's value, so AKS could not find the instances and would delete their Nodes; use cluster.nodeResourceGroup or a plainer name of at most 63 characters, ${LEAVE_ALONE}`,
      ["resourceGroupName"],
    );
  }
  return { [AKS_LABELS.resourceGroup]: resourceGroup };
}

function contractLayer(cluster: ClusterFacts, pool: Placement, traits: Traits): Record<string, unknown> {
  // The flex agent labels its node and chooses kubelet's flags itself.
  if (traits.provisioner === "flex") return { clusterDns: cluster.clusterDns };
  const needsCloudProvider = traits.provisioner === "custom" && !traits.namesCloudProvider;
  return {
    clusterDns: cluster.clusterDns,
    labels: {
      ...cluster.labels,
      ...(pool.vnetGuid ? { [AKS_LABELS.subnet]: pool.subnet.subnetName, [AKS_LABELS.vnetGuid]: pool.vnetGuid } : {}),
      ...(traits.isUnmanaged ? {} : locationLabels(cluster, pool)),
    },
    // With it, AKS's cloud-node-manager gives the Node its providerID, zone and addresses.
    kubeletFlags: needsCloudProvider ? { "cloud-provider": "external" } : {},
  };
}

/** With any other pod network, one of the cluster's DaemonSets installs the plugin. */
function pluginOnImage({ podNetwork, usesCilium }: ClusterFacts): "azure" | "kubenet" | undefined {
  if (podNetwork === "kubenet") return "kubenet";
  return podNetwork === "node-subnet" && !usesCilium ? "azure" : undefined;
}

function aksLayer(cluster: ClusterFacts): Record<string, unknown> {
  const { tenantId, kubeletIdentity, networkPolicy } = cluster;
  const hasPolicy = networkPolicy === "azure" || networkPolicy === "calico";
  return {
    tenantId,
    identityClientId: kubeletIdentity?.clientId,
    networkPlugin: pluginOnImage(cluster),
    extraConfig: hasPolicy
      ? { network_config: { network_policy: `NETWORK_POLICY_${networkPolicy.toUpperCase()}` } }
      : {},
  };
}

function grant({ principalId = "CLUSTER-IDENTITY" }: ClusterFacts, role: string, scope: string): string {
  return `az role assignment create --assignee ${principalId} --role "${role}" --scope ${scope}`;
}

function findMissingRights(cluster: ClusterFacts, pool: Placement, { isUnmanaged }: Traits): Notice[] {
  const isInNodeGroup = isSameName(pool.resourceGroup, cluster.nodeResourceGroup);
  const group = `/subscriptions/${cluster.subscriptionId}/resourceGroups/${pool.resourceGroup}`;
  const isForeignSubnet =
    !isInClusterSubnet(cluster, pool) && !isSameName(pool.subnet.vnetResourceGroup, cluster.nodeResourceGroup);
  return [
    ...warningIf(
      isInNodeGroup && cluster.isNodeResourceGroupLocked,
      "needs-rights",
      ["resourceGroupName"],
      "is the cluster's node resource group, which is locked, so Azure will deny the scale set; use a group of your own",
    ),
    ...warningIf(
      !isInNodeGroup && !isUnmanaged,
      "needs-rights",
      ["resourceGroupName"],
      "is not the cluster's node resource group, so the cluster needs a role on it, or it cannot find the instances and " +
        `may delete their Nodes. Unless it has one, run: ${grant(cluster, "Contributor", group)}`,
    ),
    ...warningIf(
      isForeignSubnet && !isUnmanaged,
      "needs-rights",
      ["subnetId"],
      "is not a subnet of the cluster's own pools, so the cluster needs a role on it to add the instances to its load " +
        `balancers. Unless it has one, run: ${grant(cluster, "Network Contributor", pool.subnetId)}`,
    ),
  ];
}

function findNetworkGaps(cluster: ClusterFacts, pool: Placement, traits: Traits): Notice[] {
  const isOwnSubnet = isInClusterSubnet(cluster, pool);
  const plugin = pluginOnImage(cluster);
  return [
    ...warningIf(
      !isInClusterNetwork(cluster, pool),
      "no-outbound",
      ["subnetId"],
      "is outside the cluster's virtual network, so the instances cannot use its outbound access. Give the subnet a NAT gateway, and peer the two networks",
    ),
    ...warningIf(
      isInClusterNetwork(cluster, pool) && !isOwnSubnet && !cluster.outboundPoolId,
      "no-outbound",
      ["subnetId"],
      `may have no outbound access: the cluster's outbound type is ${cluster.outboundType}, which is set up only on its own subnets. Attach the same NAT gateway or route table to this subnet`,
    ),
    ...warningIf(
      cluster.podNetwork === "kubenet" && !isOwnSubnet,
      "no-pod-network",
      ["subnetId"],
      "needs the cluster's route table, because kubenet routes pods' traffic through it; attach it to the subnet",
    ),
    ...warningIf(
      plugin && traits.provisioner === "custom",
      "no-pod-network",
      ["cluster"],
      `uses the network plugin ${plugin ?? ""}, which no DaemonSet installs. Put the plugin on the image, or use the aks provisioner`,
    ),
    ...warningIf(
      cluster.podNetwork === "pod-subnet",
      "no-pod-network",
      ["cluster"],
      "takes pods' addresses from a pod subnet, which AKS sets up only for its own pools. Only pods on the host network will start here",
    ),
    ...warningIf(
      cluster.usesProxy && !traits.usesProxy,
      "no-outbound",
      ["cluster"],
      "uses an HTTP proxy, which the instances do not get from it. Set provisioner.proxy with aks, or else give containerd and kubelet drop-ins",
    ),
  ];
}

export function membershipOf(cluster: ClusterFacts, pool: Placement, traits: Traits): Membership {
  if (!traits.provisioner)
    refuse("needs a config with a contract; spread cluster.contract into it, and add the token", ["cluster"]);
  const { outboundPoolId, kubeletIdentity } = cluster;
  const isAks = traits.provisioner === "aks";
  return {
    layer: { contract: contractLayer(cluster, pool, traits), provisioner: isAks ? aksLayer(cluster) : undefined },
    // A load balancer's pool takes members from one virtual network only.
    backendPoolIds: outboundPoolId && isInClusterNetwork(cluster, pool) ? [outboundPoolId] : [],
    identityIds: kubeletIdentity ? [kubeletIdentity.resourceId] : [],
    needsPodAddresses: cluster.podNetwork === "node-subnet" && traits.provisioner !== "flex",
    warnings: [
      ...findMissingRights(cluster, pool, traits),
      ...findNetworkGaps(cluster, pool, traits),
      ...warningIf(
        isAks && !kubeletIdentity,
        "no-identity",
        ["cluster"],
        "has no kubelet identity. To pull from a private registry, give the pool an identity with AcrPull, and name it in provisioner.identityClientId",
      ),
    ],
  };
}

function vnetGuidOf({ vnetResourceGroup, vnetName }: Subnet, parent: pulumi.Resource): Promise<string> {
  const query = { resourceGroupName: vnetResourceGroup, virtualNetworkName: vnetName };
  return loadAzure("network")
    .getVirtualNetwork(query, { parent })
    .then(({ resourceGuid }) => resourceGuid);
}

/** Looks up in Azure what the cluster's facts do not include, and works out the pool's membership. */
export function joinCluster(
  label: string,
  facts: pulumi.Output<ClusterFacts>,
  { config, resourceGroupName, subnetId }: NodePoolArgs,
  parent: pulumi.Resource,
): pulumi.Output<Membership> {
  const configTraits = evenIfUnknown(config.compiled, ({ actual }) => traitsOf(actual.spec));
  return pulumi
    .all([facts, resourceGroupName, subnetId, configTraits])
    .apply(([cluster, resourceGroup, id, traits]) => {
      const subnet =
        parseSubnetId(id) ?? explained(label, () => refuse("must be a subnet's resource id", ["subnetId"]));
      const needsGuid = cluster.podNetwork === "overlay" && traits.provisioner !== "flex";
      const guid = needsGuid ? vnetGuidOf(subnet, parent) : Promise.resolve(undefined);
      return guid.then((vnetGuid) =>
        explained(label, () => membershipOf(cluster, { resourceGroup, subnetId: id, subnet, vnetGuid }, traits)),
      );
    });
}
