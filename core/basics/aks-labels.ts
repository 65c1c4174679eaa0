// The node labels that AKS and cloud-provider-azure act on.
import { derive } from "./marks";

export const AKS_LABELS = {
  /** AKS's DaemonSets, kube-proxy among them, run only on nodes that have it, whatever its value. */
  cluster: "kubernetes.azure.com/cluster",
  /** Where the cloud provider looks for the VM, when that is not in the node resource group. */
  resourceGroup: "kubernetes.azure.com/resource-group",
  /** `false` makes the cloud provider leave the node alone: no deletion, but no disks, routes or load balancing. */
  managed: "kubernetes.azure.com/managed",
  agentPool: "kubernetes.azure.com/agentpool",
  mode: "kubernetes.azure.com/mode",
  poolType: "kubernetes.azure.com/nodepool-type",
  overlay: "kubernetes.azure.com/azure-cni-overlay",
  podNetworkType: "kubernetes.azure.com/podnetwork-type",
  statelessCni: "kubernetes.azure.com/network-stateless-cni",
  subnet: "kubernetes.azure.com/network-subnet",
  vnetGuid: "kubernetes.azure.com/nodenetwork-vnetguid",
  dataplane: "kubernetes.azure.com/ebpf-dataplane",
} as const;

/** AKS gives the label a resource group's name, which may be too long or too odd for a label's value. */
export function clusterLabel(resourceGroup: string): Record<string, string> {
  const value = resourceGroup
    .replace(/[^\w.-]/g, "-")
    .slice(0, 63)
    .replace(/^[_.-]+|[_.-]+$/g, "");
  return { [AKS_LABELS.cluster]: derive([resourceGroup], () => value) };
}

/** Whether the API server has one of AKS's own domains, in any Azure cloud. */
export function isAksServer(apiServer: string): boolean {
  return /\.(azmk8s\.io|azk8s\.cn|aks\.containerservice\.azure\.us)$/.test(apiServer);
}
