// The inputs that a host and a pool's rollout have in common.
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { nodeStateSchema, outlineOf } from "../core/node/state";
import { planOf } from "../core/node/wire";
import { impactOf } from "../core/preview/impact";
import type { Effect, Impact } from "../core/preview/impact";
import { secretsInPlan } from "../core/preview/secrets";
import { policySchema } from "../core/rollout/policy";
import { storable, withMarks } from "./engine";
import type { Properties } from "./engine";

export const rolloutInputsSchema = z.object({
  /** The component's URN. */
  owner: z.string(),
  /** In the outputs, most of its files are only a digest. */
  node: nodeStateSchema,
  policy: policySchema,
  kubeconfig: z.string().optional(),
  /** What to hide in anything that a machine prints. The outputs add the secrets in the files. */
  redact: z.array(z.string()),
  /** The arguments that the secret inputs hold, for people to read in a diff. */
  settings: z.record(z.string(), z.string()),
});

export type RolloutInputs = z.output<typeof rolloutInputsSchema>;

export const SECRET_INPUTS: readonly (keyof RolloutInputs)[] = ["node", "policy", "kubeconfig", "redact"];

/** The inputs of a preview, less those that have no bearing on a node, which it may not know. */
export function foreseeable(news: Properties): Properties {
  return { ...withMarks(news), redact: [], settings: {} };
}

/** The impact when too little is known to read the inputs. */
export function worstCase({ kubeconfig }: Properties, further: readonly Effect[]): Impact {
  return impactOf(undefined, undefined, { hasCluster: kubeconfig !== undefined, further });
}

export function allSecrets({ node, policy, redact }: RolloutInputs): string[] {
  return [...new Set([...redact, ...secretsInPlan(planOf(node, policy.healthCheck))])];
}

/** A refresh and a delete get only these. The policy stays as it was given, without this release's defaults. */
export function outputsOf(state: Properties & Pick<RolloutInputs, "node">, { policy }: Properties): Properties {
  return storable({ ...state, policy, node: outlineOf(state.node) });
}

/** Whether `state` was stored from these very inputs, but for those that `ignored` names. */
export function holdsInputs<Inputs extends RolloutInputs>(
  state: Inputs,
  inputs: Inputs,
  ignored: Partial<Record<keyof Inputs, undefined>>,
): boolean {
  const comparable = (each: Inputs): unknown =>
    storable({ ...each, ...ignored, node: outlineOf(each.node), redact: undefined });
  return (
    isDeepStrictEqual(comparable(state), comparable(inputs)) &&
    inputs.redact.every((secret) => state.redact.includes(secret))
  );
}
