// A config and a FlexNode's own arguments, as the inputs of its provider.
import { resolve } from "node:path";
import { LARGE_FILE_BYTES } from "../../core/basics/limits";
import { memoiseFor } from "../../core/basics/memoise";
import { refuse } from "../../core/basics/problems";
import { secretsInText } from "../../core/basics/secret-text";
import type { CompiledSpec } from "../../core/compile/compile";
import { hostPlan } from "../../core/compile/delivery";
import { kubeletRestarts } from "../../core/compile/kubelet-restart";
import type { Compilation } from "../../core/compile/masked";
import { parse } from "../../core/input/validate";
import { outlineOf } from "../../core/plan/outline";
import type { Action, Plan, PlanFile } from "../../core/plan/plan";
import { maskInput } from "../../core/spec/roles";
import type { Spec } from "../../core/spec/schema";
import { packPlan } from "../../providers/packed-plans";
import type { Inputs } from "../../providers/state";
import { isNeededLater } from "../../providers/stored";
import type { ThisRun } from "../../providers/this-run";
import type { Texts } from "../../core/preview/views";
import { checkedBy } from "../health-check";
import type { Resolved } from "../inputs";
import { hostOptionsSchema } from "./flex-node-args";
import type { HostOptions } from "./flex-node-args";

/** A `FlexNode`'s own arguments, both with their real values and with secrets masked. */
export interface ParsedHostOptions {
  readonly actual: HostOptions;
  readonly masked: HostOptions;
  readonly secrets: readonly string[];
  readonly hasCluster: boolean;
}

export function checkProvisioner({ contract, provisioner }: Spec, hasAgent: boolean): void {
  if (provisioner?.kind === "aks")
    refuse("aks provisions new AKS images only. For a running host, use kind: flex or kind: custom", [
      "config",
      "provisioner",
    ]);
  if (contract && !provisioner) {
    refuse(
      'must be named: {kind: "flex", …} for the nspawn worker, or {kind: "custom"} to run kubelet on the host itself',
      ["config", "provisioner"],
    );
  }
  if (hasAgent && provisioner?.kind !== "flex") refuse("needs a config with the flex provisioner", ["agent"]);
}

function planOf(compiled: CompiledSpec, { restart, healthCheck }: HostOptions, hasCluster: boolean): Plan {
  const plan = hostPlan(compiled);
  const restarts = [...new Set(restart)].map((subject): Action => ({ kind: "restart", subject }));
  return {
    ...plan,
    actions: [...plan.actions, ...restarts, ...(hasCluster ? kubeletRestarts(compiled) : [])],
    ...checkedBy(healthCheck),
  };
}

export function parseHostOptions({ value, secretPaths }: Resolved, hasCluster: boolean): ParsedHostOptions {
  const actual = parse(hostOptionsSchema, value);
  if (actual.agent?.upgrade && !hasCluster)
    refuse("needs cluster, to drain the host before its reset", ["agent", "upgrade"]);
  const { masked, secrets } = maskInput(hostOptionsSchema, value, secretPaths);
  return {
    actual,
    masked: parse(hostOptionsSchema, masked),
    secrets: [...Object.values(secrets), ...secretsInText(actual.agent?.beforeReset ?? "")],
    hasCluster,
  };
}

/**
 * Maps each large `source` file's path on the node to its local path. A file that holds a secret is left out, because
 * it must be stored to be masked later.
 */
function largeSources({ spec, plan }: CompiledSpec): Texts {
  const isLarge = (file: PlanFile): boolean => file.content.length > LARGE_FILE_BYTES && !isNeededLater(file);
  const large = new Set(plan.files.filter(isLarge).map(({ path }) => path));
  return Object.fromEntries(
    spec.files.flatMap(({ path, source }) =>
      source !== undefined && large.has(path) ? [[path, resolve(source)]] : [],
    ),
  );
}

export type SecretInputs = Pick<Inputs, "plan" | "redact"> & Pick<ThisRun, "sources">;

/** For each config, its packed plans by the arguments that they depend on. A fleet's hosts mostly share one. */
const packedPlansOf = memoiseFor((_compiled: CompiledSpec) => new Map<string, Omit<SecretInputs, "redact">>());

function packed(compiled: CompiledSpec, { actual, hasCluster }: ParsedHostOptions): Omit<SecretInputs, "redact"> {
  const key = JSON.stringify([actual.restart, actual.healthCheck, hasCluster]);
  const known = packedPlansOf(compiled).get(key);
  if (known) return known;
  const sources = largeSources(compiled);
  const plan = packPlan(outlineOf(planOf(compiled, actual, hasCluster), ({ path }) => !(path in sources)));
  packedPlansOf(compiled).set(key, { plan, sources });
  return { plan, sources };
}

export function secretInputs({ actual, secrets }: Compilation, options: ParsedHostOptions): SecretInputs {
  const redact = new Set([...Object.values(secrets), ...options.secrets]);
  return { ...packed(actual, options), redact: [...redact].sort() };
}
