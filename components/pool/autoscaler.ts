// Works with a cluster autoscaler: writes the tags that it reads, and keeps the capacity that it sets.
import { isMarked } from "../../core/basics/marks";
import { warning } from "../../core/basics/notices";
import type { Notice } from "../../core/basics/notices";
import { refuse } from "../../core/basics/problems";
import type { Contract } from "../../core/spec/contract";
import { splitTaint } from "../../core/spec/labels";
import type { LiveScaleSet } from "./live";

/** Remembers the `capacity` that was last asked for, to tell the user's change from an autoscaler's. */
export const CAPACITY_TAG: string = "aks-bootstrap-capacity";

const TAG_CLASH =
  "needs the same scale-set tag as a later one, so cluster-autoscaler will not know of it when it scales from zero; give the two different keys";

function templateTag(kind: "label" | "taint", key: string): string {
  return `k8s.io_cluster-autoscaler_node-template_${kind}_${key.replaceAll("_", "~2").replaceAll("/", "_")}`;
}

/** The tags from which the autoscaler imagines a node of an empty pool, and a warning for each that cannot be set. */
export function nodeTemplate(contract: Contract | undefined): { tags: Record<string, string>; warnings: Notice[] } {
  const labels = Object.entries(contract?.labels ?? {}).map(([key, value]) => ({
    path: ["contract", "labels", key],
    name: templateTag("label", key),
    value,
  }));
  const taints = (contract?.taints ?? []).map(splitTaint).map(({ key, value, effect }, index) => ({
    path: ["contract", "taints", index],
    name: templateTag("taint", key),
    value: `${value}:${effect}`,
  }));
  // Azure's tag names ignore letter case.
  const wanted = [...labels, ...taints];
  const kept = [...new Map(wanted.map((tag) => [tag.name.toLowerCase(), tag])).values()];
  const lost = wanted.filter((tag) => !kept.includes(tag) && !isMarked(tag.name));
  return {
    tags: Object.fromEntries(kept.map(({ name, value }) => [name, value])),
    warnings: lost.map(({ path }) => warning("tag-clash", path, TAG_CLASH)),
  };
}

export interface Size {
  readonly capacity?: number;
  readonly min?: number;
  readonly max?: number;
}

export function checkSize({ capacity, min = 0, max = Infinity }: Size): void {
  const isCount = (count: number): boolean => Number.isInteger(count) && count >= 0;
  if (!isCount(min) || !(min <= max)) refuse("min must be a whole number from 0 up to max", ["autoscaling"]);
  if (capacity !== undefined && (!isCount(capacity) || capacity < min || capacity > max)) {
    refuse("must be a whole number from 0, and within autoscaling's min and max", ["capacity"]);
  }
}

/**
 * An update sends the whole scale set, and under `ignoreChanges` it would send the capacity in
 * Pulumi's state. So the only way to leave the capacity alone is to send the one that Azure has.
 */
export function capacityToSend({ capacity: asked, min }: Size, live: LiveScaleSet | undefined): number {
  const lastAsked = live?.tags?.[CAPACITY_TAG];
  const userChangedIt = asked !== undefined && lastAsked !== undefined && lastAsked !== String(asked);
  return userChangedIt ? asked : (live?.sku?.capacity ?? asked ?? min ?? 1);
}
