export * from "./core";
export { FlexFleet } from "./components/flex-fleet";
export type { FleetHost, FlexFleetArgs } from "./components/flex-fleet";
export { FlexNode } from "./components/flex-node";
export type { FlexConnection, FlexHost, FlexNodeArgs } from "./components/flex-node-args";
export { NodeConfig } from "./components/node-config";
export type { NodeConfigArgs } from "./components/node-config";
export { NodePool } from "./components/node-pool";
export type { GalleryImage, MarketplaceImage, NodePoolArgs, ScaleSetOverrides } from "./components/node-pool-args";
