// A config and a pool's `rollout`, as the inputs of its provider.
import { MAX_PACKED_CHARACTERS, packInput } from "../../machines/azure/command-format";
import { problemIf, refuse, under } from "../../core/basics/problems";
import type { Problem } from "../../core/basics/problems";
import type { CompiledSpec } from "../../core/compile/compile";
import { instancePlan } from "../../core/compile/delivery";
import { firstBootParts } from "../../core/compile/first-boot-parts";
import { nodeNameOf } from "../../core/compile/identity";
import { kubeletRestarts } from "../../core/compile/kubelet-restart";
import type { Compilation } from "../../core/compile/masked";
import { parse } from "../../core/input/validate";
import { applierInput } from "../../core/plan/invocation";
import type { Plan } from "../../core/plan/plan";
import { encodePlan } from "../../core/plan/stream";
import { showValues } from "../../core/preview/show";
import { maskInput } from "../../core/spec/roles";
import type { PoolInputs } from "../../providers/pool/state";
import { packPlan } from "../../providers/packed-plans";
import { waveSize } from "../../rollout/waves";
import { maskerOf } from "../../core/preview/views";
import { checkedBy } from "../health-check";
import type { Resolved } from "../inputs";
import { rolloutSchema } from "./rollout-args";
import type { Rollout } from "./rollout-args";

/** The `rollout` argument, both with its real values and with secrets masked. */
export interface ParsedRollout {
  readonly actual: Rollout;
  readonly masked: Rollout;
  readonly secrets: readonly string[];
  readonly hasCluster: boolean;
}

export function parseRollout({ value, secretPaths }: Resolved, hasCluster: boolean): ParsedRollout {
  return under(["rollout"], () => {
    const actual = parse(rolloutSchema, value);
    waveSize(actual.maxUnavailable, 1);
    if (actual.reimage && !hasCluster) refuse("needs cluster, to drain each instance first", ["reimage"]);
    const { masked, secrets } = maskInput(rolloutSchema, value, secretPaths);
    return { actual, masked: parse(rolloutSchema, masked), secrets: Object.values(secrets), hasCluster };
  });
}

function planOf(compiled: CompiledSpec, { healthCheck }: Rollout, hasCluster: boolean): Plan {
  const plan = instancePlan(compiled);
  const actions = [...plan.actions, ...(hasCluster ? kubeletRestarts(compiled) : [])];
  return { ...plan, actions, ...checkedBy(healthCheck) };
}

function checkSize(plan: Plan): void {
  const { length } = packInput(applierInput("apply", undefined, encodePlan(plan)));
  if (length <= MAX_PACKED_CHARACTERS) return;
  refuse(
    `cannot send this config, which packs to ${length.toLocaleString("en-US")} characters; a run command takes at most ` +
      `${MAX_PACKED_CHARACTERS.toLocaleString("en-US")}. A hotfix is sent as whole files here, so make it smaller, or let the instances follow a channel`,
    ["rollout"],
  );
}

export function secretInputs(
  { actual, secrets }: Compilation,
  rollout: ParsedRollout,
): Pick<PoolInputs, "plan" | "redact" | "parts"> {
  if (rollout.hasCluster && nodeNameOf(actual.spec) !== undefined)
    refuse("finds each Node by its instance's host name, so the config must not name the Node", ["rollout"]);
  const plan = planOf(actual, rollout.actual, rollout.hasCluster);
  checkSize(plan);
  const redact = new Set([...Object.values(secrets), ...rollout.secrets]);
  return { plan: packPlan(plan), redact: [...redact].sort(), parts: firstBootParts(actual) };
}

/** The config shows the rest. */
export function shownSettings(compilation: Compilation, { masked }: ParsedRollout): PoolInputs["settings"] {
  const { command, timeoutSeconds } = masked.healthCheck ?? {};
  return showValues(
    { "healthCheck.command": command, "healthCheck.timeoutSeconds": timeoutSeconds },
    maskerOf(compilation),
  );
}

export function describeWaves({ canary, maxUnavailable }: Rollout): string {
  const pace = `${maxUnavailable} at a time`;
  return `on the running instances, ${canary > 0 && maxUnavailable !== 1 ? `${canary} first and then ${pace}` : pace}`;
}

export function rolloutWarnings({ spec }: CompiledSpec, { actual, hasCluster }: ParsedRollout): Problem[] {
  return [
    ...problemIf(actual.drain && !hasCluster, ["rollout", "drain"], "has no effect without cluster"),
    ...problemIf(
      spec.contract && !hasCluster,
      ["cluster"],
      "is not set, so the rollout drains no Node and waits for none, and changed labels, taints and kubelet flags do not take effect on running instances",
    ),
  ];
}
