// Living with an autoscaler: the tags that it reads, and the capacity that it sets.
import type * as compute from "@pulumi/azure-native/compute";
import type * as pulumi from "@pulumi/pulumi";
import { messageOf } from "../core/problems";
import type { Contract } from "../core/spec/contract";
import { splitTaint } from "../core/spec/labels";

/** Remembers the `capacity` that was last asked for, to tell the user's change from an autoscaler's. */
export const CAPACITY_TAG: string = "aks-bootstrap-capacity";

function templateTag(kind: "label" | "taint", key: string): string {
  return `k8s.io_cluster-autoscaler_node-template_${kind}_${key.replaceAll("_", "~2").replaceAll("/", "_")}`;
}

export function nodeTemplateTags(contract: Contract | undefined): Record<string, string> {
  const labels = Object.entries(contract?.labels ?? {}).map(([key, value]): [string, string] => [
    templateTag("label", key),
    value,
  ]);
  const taints = (contract?.taints ?? [])
    .map(splitTaint)
    .map(({ key, value, effect }): [string, string] => [templateTag("taint", key), `${value}:${effect}`]);
  return Object.fromEntries([...labels, ...taints]);
}

export interface CapacityQuery {
  readonly resourceGroupName: string;
  readonly vmScaleSetName: string;
  readonly asked: number | undefined;
  readonly initial: number;
}

/**
 * An update sends the whole scale set, and under `ignoreChanges` it would send the capacity in
 * Pulumi's state. So the only way to leave the capacity alone is to send the one that Azure has.
 */
export async function capacityToSend(
  azure: typeof compute,
  { asked, initial, ...scaleSet }: CapacityQuery,
  parent: pulumi.Resource,
): Promise<number> {
  try {
    const live = await azure.getVirtualMachineScaleSet(scaleSet, { parent });
    const lastAsked = live.tags?.[CAPACITY_TAG];
    const userChangedIt = asked !== undefined && lastAsked !== undefined && lastAsked !== String(asked);
    return userChangedIt ? asked : (live.sku?.capacity ?? initial);
  } catch (error) {
    // After any other failure, guessing could shrink a running pool.
    if (/Resource(Group)?NotFound/.test(messageOf(error))) return initial;
    throw error;
  }
}
