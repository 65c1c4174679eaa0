// What a pool's rollout keeps in Pulumi's state. Every release must go on reading it: see docs/formats.md.
import { z } from "zod";
import { digestsSchema } from "../../core/node/state";
import type { NodeState } from "../../core/node/state";
import { planOf } from "../../core/node/wire";
import { refuse } from "../../core/basics/problems";
import { applierInput } from "../../core/plan/invocation";
import { encodePlan } from "../../core/plan/stream";
import type { RolloutPolicy } from "../../core/rollout/policy";
import { MAX_PACKED_CHARACTERS, packInput } from "../../machines/azure/command-format";
import { poolStatusSchema } from "../../rollout/pool";
import { rolloutInputsSchema, SECRET_INPUTS } from "../rollout-inputs";

export { endpointOf } from "../../machines/azure/access";
export { imageName } from "../../machines/azure/instance";

export const POOL_STATE_VERSION = 2;

export const poolInputsSchema = rolloutInputsSchema.extend({
  stateVersion: z.literal(POOL_STATE_VERSION),
  scaleSetId: z.string(),
  image: z.string(),
  reimage: z.boolean(),
});

/** One more input. Its token is new in every run, so it is no change, and the outputs do not keep it. */
export const accessSchema = z.object({ endpoint: z.string(), token: z.string() });

export const poolStateSchema = poolInputsSchema.extend({
  ...poolStatusSchema.shape,
  /** The parts of a first boot when the rollout was turned on. */
  firstParts: digestsSchema,
  /** The changed fields that only a reimage can bring, for as long as some instance may lack them. */
  stale: z.array(z.string()),
  /** Set when some instance may lack part of `node`, which then also holds all that earlier configs may have left. */
  needsRetry: z.boolean(),
});

export type PoolInputs = z.output<typeof poolInputsSchema>;
export type PoolState = z.output<typeof poolStateSchema>;

export interface PoolOutputs {
  readonly current: string[];
  readonly behind: Record<string, string>;
}

export const POOL_SECRETS: readonly string[] = [...SECRET_INPUTS, "firstParts"];

export function requireSendable(node: NodeState, { healthCheck }: RolloutPolicy): void {
  const { length } = packInput(applierInput("apply", undefined, encodePlan(planOf(node, healthCheck))));
  if (length <= MAX_PACKED_CHARACTERS) return;
  refuse(
    `cannot send this config, which packs to ${length.toLocaleString("en-US")} characters; a run command takes at most ` +
      `${MAX_PACKED_CHARACTERS.toLocaleString("en-US")}. A hotfix is sent as whole files here, so make it smaller, or let the instances follow a channel`,
    ["rollout"],
  );
}
