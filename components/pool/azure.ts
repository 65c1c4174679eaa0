// What Azure has now, and how it names things.
import type * as compute from "@pulumi/azure-native/compute";
import type * as pulumi from "@pulumi/pulumi";
import { messageOf } from "../../core/basics/problems";

/** An update sends the whole model, so what must survive has to be read first. */
export type LiveScaleSet = Pick<
  compute.GetVirtualMachineScaleSetResult,
  "sku" | "tags" | "zones" | "virtualMachineProfile"
>;

/** Returns nothing when there is no such scale set yet. */
export function readLive(
  azure: typeof compute,
  query: compute.GetVirtualMachineScaleSetArgs,
  parent: pulumi.Resource,
): Promise<LiveScaleSet | undefined> {
  return azure.getVirtualMachineScaleSet(query, { parent }).catch((error: unknown) => {
    // After any other failure, guessing could shrink a running pool.
    if (/Resource(Group)?NotFound/.test(messageOf(error))) return undefined;
    throw error;
  });
}

export interface Subnet {
  readonly subscriptionId: string;
  readonly vnetResourceGroup: string;
  readonly vnetName: string;
  readonly subnetName: string;
}

const SUBNET_ID =
  /^\/subscriptions\/([^/]+)\/resourceGroups\/([^/]+)\/.*\/virtualNetworks\/([^/]+)\/subnets\/([^/]+)$/i;

export function parseSubnetId(id: string): Subnet | undefined {
  const [, subscriptionId, vnetResourceGroup = "", vnetName = "", subnetName = ""] = SUBNET_ID.exec(id) ?? [];
  return subscriptionId === undefined ? undefined : { subscriptionId, vnetResourceGroup, vnetName, subnetName };
}

/** Azure's names and ids ignore letter case, and it does not always return them as they were given. */
export function isSameName(a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase();
}
