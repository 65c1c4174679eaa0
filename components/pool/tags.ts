import * as pulumi from "@pulumi/pulumi";
import { refuse } from "../../core/basics/problems";
import { explained } from "../errors";
import type { CompiledConfig } from "../config/compiled-config";
import { onceKnown } from "../config/compiled-config";
import { CAPACITY_TAG, nodeTemplate } from "./autoscaler";
import { BOOT_TAG, bootTagOf, MAX_TAGS } from "./boot-tag";
import type { NodePoolArgs } from "./node-pool-args";

type Tags = Record<string, string>;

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
): pulumi.Output<Record<string, pulumi.Input<string>>> {
  // It stays an Output of its own, so that the other tags show in a preview in which it is unknown.
  const boot = { [BOOT_TAG]: onceKnown(compiled, bootTagOf) };
  const autoscaler = args.autoscaling && autoscalerTags(args.autoscaling, compiled);
  return pulumi.output({ own: args.tags, autoscaler, capacity: args.capacity, ifRoom }).apply((parts) => {
    const needed = { ...parts.autoscaler, ...parts.own, [CAPACITY_TAG]: String(parts.capacity ?? "unset") };
    const choices = [{ ...needed, ...parts.ifRoom, ...boot }, { ...needed, ...parts.ifRoom }, needed];
    const fitting = choices.find((tags) => Object.keys(tags).length <= MAX_TAGS);
    const tooMany = `are more than the ${MAX_TAGS} that Azure allows. With autoscaling, each label and taint takes one too; use fewer`;
    return fitting ?? explained(label, () => refuse(tooMany, ["tags"]));
  });
}
