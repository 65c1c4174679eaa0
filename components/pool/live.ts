// The scale set as Azure has it now. An update sends the whole model, so what must survive has to be read first.
import type * as compute from "@pulumi/azure-native/compute";
import type * as pulumi from "@pulumi/pulumi";
import { messageOf } from "../../core/basics/problems";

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
