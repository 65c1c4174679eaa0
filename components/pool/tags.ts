// A scale set's tags: those that a cluster autoscaler reads, and those that remember its capacity and custom data.
import * as pulumi from "@pulumi/pulumi";
import { isMarked } from "../../core/basics/marks";
import { warning } from "../../core/basics/notices";
import type { Notice } from "../../core/basics/notices";
import { refuse } from "../../core/basics/problems";
import { counted } from "../../core/basics/words";
import type { Compilation } from "../../core/compile/masked";
import { listingDigest, packageDigest } from "../../core/preview/listing";
import type { Contract } from "../../core/spec/contract";
import { splitTaint } from "../../core/spec/labels";
import { onceKnown } from "../config/node-config";
import type { CompiledConfig } from "../config/node-config";
import { explained } from "../errors";
import type { LiveScaleSet } from "./azure";
import type { NodePoolArgs } from "./node-pool-args";

/** Azure never returns custom data, so a tag records its digests. A preview reads the tag to tell what will change. */
const BOOT_TAG = "aks-bootstrap-boot";
/** Azure's limit. */
const MAX_TAGS = 50;

export function bootTagOf(compilation: Compilation): string {
  return `config ${listingDigest(compilation)}, applier ${packageDigest(compilation)}`;
}

/** If the pool has a rollout, a changed config gets no line here, because the rollout prints its own. */
export function impactOfCustomData(wanted: string, live: LiveScaleSet | undefined, hasRollout: boolean): string[] {
  const had = live?.tags?.[BOOT_TAG];
  const hasNoRoom = had === undefined && Object.keys(live?.tags ?? {}).length >= MAX_TAGS;
  if (!live || had === wanted || hasNoRoom) return [];
  const [hadConfig, config] = [had, wanted].map((tag) => tag?.split(",")[0]);
  if (hadConfig === config) return ["new instances get this release's applier; running instances need nothing"];
  if (hasRollout) return [];
  const count = live.sku?.capacity ?? 0;
  const missed = `${counted(count, "running instance")} will not get this, because the pool has no rollout`;
  return [`changes the custom data of new instances${count > 0 ? `; ${missed}` : ""}`];
}

/** Remembers the `capacity` that was last asked for, to tell the user's change from an autoscaler's. */
const CAPACITY_TAG = "aks-bootstrap-capacity";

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

interface Size {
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

type Tags = Record<string, string>;
type PendingTags = Record<string, pulumi.Input<string>>;

function autoscalerTags(
  { clusterName, min, max }: NonNullable<NodePoolArgs["autoscaling"]>,
  compiled: Promise<CompiledConfig>,
): pulumi.Output<Tags> {
  const template = onceKnown(compiled, ({ actual, secrets }) => {
    const { tags } = nodeTemplate(actual.spec.contract);
    return Object.keys(secrets).some((field) => /^contract\.(labels|taints)/.test(field)) ? pulumi.secret(tags) : tags;
  });
  return pulumi.all([template, clusterName, min, max]).apply(([tags, name, fewest, most]): Tags => ({
    ...tags,
    "cluster-autoscaler-enabled": "true",
    "cluster-autoscaler-name": name,
    min: String(fewest),
    max: String(most),
  }));
}

/** `ifRoom` holds the tags that the pool can do without. */
export function tagsOf(
  label: string,
  args: NodePoolArgs,
  compiled: Promise<CompiledConfig>,
  ifRoom: pulumi.Input<Tags>,
): pulumi.Output<PendingTags> {
  // It stays an Output of its own, so that the other tags show in a preview in which it is unknown.
  const boot = { [BOOT_TAG]: onceKnown(compiled, bootTagOf) };
  const autoscaler = args.autoscaling && autoscalerTags(args.autoscaling, compiled);
  return pulumi.output({ own: args.tags, autoscaler, capacity: args.capacity, ifRoom }).apply((parts): PendingTags => {
    const needed = { ...parts.autoscaler, ...parts.own, [CAPACITY_TAG]: String(parts.capacity ?? "unset") };
    const choices = [{ ...needed, ...parts.ifRoom, ...boot }, { ...needed, ...parts.ifRoom }, needed];
    const fitting = choices.find((tags) => Object.keys(tags).length <= MAX_TAGS);
    const tooMany = `are more than the ${MAX_TAGS} that Azure allows. With autoscaling, each label and taint takes one too; use fewer`;
    return fitting ?? explained(label, () => refuse(tooMany, ["tags"]));
  });
}
