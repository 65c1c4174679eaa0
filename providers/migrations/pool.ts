// Reads the state of a pool's rollout of any release. Version 1 is from release 0.2.
import { z } from "zod";
import { secretsInPlan } from "../../core/preview/secrets";
import { policySchema } from "../../core/rollout/policy";
import type { Properties } from "../engine";
import { POOL_STATE_VERSION, poolStateSchema } from "../pool/state";
import type { PoolState } from "../pool/state";
import { refuseNewer, unpackPlan, upgradePlan } from "./plan";

const oldSchema = z.object({
  pool: z.string(),
  plan: z.string(),
  formerActions: z.string().optional(),
  redact: z.array(z.string()),
  parts: z.record(z.string(), z.string()),
  options: z.looseObject({ reimage: z.boolean() }),
  isUnsettled: z.boolean(),
});

export function upgradePool(olds: Properties): PoolState {
  if (olds.stateVersion === POOL_STATE_VERSION) return poolStateSchema.parse(olds);
  if (olds.stateVersion !== 1) refuseNewer("pool");
  const old = oldSchema.parse(olds);
  const { reimage, ...policy } = old.options;
  const plan = unpackPlan(old.plan, old.formerActions);
  return poolStateSchema.parse({
    ...olds,
    stateVersion: POOL_STATE_VERSION,
    owner: `NodePool "${old.pool}"`,
    node: { ...upgradePlan(plan), firstBoot: { parts: old.parts, fields: {} } },
    policy: policySchema.parse({ ...policy, healthCheck: plan.healthCheck }),
    redact: [...old.redact, ...secretsInPlan(plan)],
    reimage,
    stale: [],
    // A refresh adds the second to outputs of version 1.
    needsRetry: old.isUnsettled || olds.needsRetry === true,
  });
}
