// Connects to a pool's instances and their cluster for one update.
import { ScaleSet } from "../../machines/azure/scale-set";
import { Api } from "../../cluster/api";
import { memoise } from "../../core/basics/memoise";
import { accessOf } from "../../core/cluster/access";
import { ROLLOUT_OWNER } from "../../core/plan/plan";
import { masker, secretsInPlan } from "../../core/preview/secrets";
import type { Masker } from "../../core/preview/secrets";
import type { Pool } from "../../rollout/pool/pool";
import { exitWithEngine } from "../lifetime";
import { storedActions, unpackPlan } from "../packed-plans";
import { progressOf } from "../warnings";
import type { PoolState } from "./state";
import { labelOf, warn } from "./warnings";

/** Limits repeats, because a thousand instances may all give the same warning. */
const SAME_WARNINGS = 3;

function secretsOf({ plan, redact, access }: PoolState): string[] {
  return [...secretsInPlan(unpackPlan(plan)), ...redact, access.token];
}

export function maskerOf(state: PoolState): Masker {
  return masker(secretsOf(state));
}

export async function openApi({ kubeconfig }: PoolState): Promise<Api | undefined> {
  return kubeconfig === undefined ? undefined : Api.open(accessOf(kubeconfig));
}

export async function openPool(state: PoolState): Promise<Pool> {
  exitWithEngine();
  const { drain, ...options } = state.options;
  const api = await openApi(state);
  const mask = maskerOf(state);
  const countOf = memoise(() => ({ said: 0 }));
  return {
    ...options,
    scaleSet: await ScaleSet.open(state.scaleSetId, state.access),
    cluster: api && { api, drain, nodeName: undefined },
    plan: { ...unpackPlan(state.plan), actions: storedActions(state), owner: ROLLOUT_OWNER },
    image: state.image,
    parts: state.parts,
    assumedParts: state.firstParts,
    secrets: () => secretsOf(state),
    progressOf: (instance) => progressOf([labelOf(state), ...(instance ? [instance] : [])].join(": "), mask),
    warnOf(instance, message): void {
      const said = ++countOf(message).said;
      if (said <= SAME_WARNINGS) warn(state, mask(`${instance}: ${message}`));
      else if (said === SAME_WARNINGS + 1) warn(state, mask(`further instances: ${message}`));
    },
  };
}
