// What a pool in the cluster of azure.ts is given, and how to read that from its scale set.
import { decodeCustomData } from "../../core";
import { NODE_GROUP, VNET_GUID } from "./azure";

export const OVERLAY_LABELS = {
  "kubernetes.azure.com/azure-cni-overlay": "true",
  "kubernetes.azure.com/cluster": NODE_GROUP,
  "kubernetes.azure.com/ebpf-dataplane": "cilium",
  "kubernetes.azure.com/network-stateless-cni": "true",
  "kubernetes.azure.com/podnetwork-type": "overlay",
};
export const SUBNET_LABELS = {
  "kubernetes.azure.com/network-subnet": "nodes",
  "kubernetes.azure.com/nodenetwork-vnetguid": VNET_GUID,
};

export const filesOf = (scaleSet) => decodeCustomData(scaleSet.virtualMachineProfile.osProfile.customData);
export const controllerConfig = (scaleSet) =>
  JSON.parse(filesOf(scaleSet)["/opt/azure/containers/aks-node-controller-config.json"].content);
export const addressesOf = (scaleSet) =>
  scaleSet.virtualMachineProfile.networkProfile.networkInterfaceConfigurations[0].ipConfigurations;
