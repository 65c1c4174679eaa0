export * from "./core";
export { getAksCluster } from "./components/cluster/aks-cluster";
export type {
  AksCluster,
  AksClusterContract,
  GetAksClusterArgs,
  KubeletIdentity,
} from "./components/cluster/aks-cluster";
export type { ClusterAccess } from "./components/cluster/access";
export { BootstrapToken } from "./components/cluster/bootstrap-token";
export type { BootstrapTokenArgs } from "./components/cluster/bootstrap-token";
export { FlexFleet } from "./components/flex/flex-fleet";
export type { FleetHost, FlexFleetArgs } from "./components/flex/flex-fleet";
export { FlexNode } from "./components/flex/flex-node";
export type { FlexConnection, FlexHost, FlexNodeArgs } from "./components/flex/flex-node-args";
export type { CommandConnection } from "./providers/host/command-connection";
export { NodeConfig } from "./components/config/node-config";
export type { NodeConfigArgs, NodeConfigLayer } from "./components/config/node-config";
export { NodePool } from "./components/pool/node-pool";
export type { GalleryImage, MarketplaceImage, NodePoolArgs, ScaleSetOverrides } from "./components/pool/node-pool-args";
export type { RolloutArgs } from "./components/pool/rollout";
