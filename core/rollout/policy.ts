// How a change reaches running nodes. Hosts take these fields as arguments, and pools under `rollout`.
import { z } from "zod";
import { fields, nonEmpty, seconds } from "../spec/fields";
import type { Named } from "../spec/fields";
import { drainSchema } from "./drain";

const WHOLE = "must be a whole number from 0";

function percentOf(share: number | string): number {
  return Number(/^(\d+(\.\d+)?)%$/.exec(String(share))?.[1]);
}

function isBudget(share: number | string): boolean {
  return typeof share === "number"
    ? Number.isInteger(share) && share > 0
    : percentOf(share) > 0 && percentOf(share) <= 100;
}

const schema = fields({
  /**
   * How many nodes must take a change before any other gets it. One on which it does nothing does not count.
   * @default 1
   */
  canary: z.number().int(WHOLE).min(0, WHOLE).default(1),
  /**
   * How many nodes may be changing at once: a number, or a percentage of those that can be reached, rounded down to at
   * least 1. A pool changes at most 100 at once.
   * @default 1
   */
  maxUnavailable: z
    .union([z.number(), z.string()])
    .refine(isBudget, 'must be a whole number above 0, or a percentage such as "25%"')
    .default(1),
  /**
   * Runs on the node after a change and its restarts, and after a reimage. If it fails, a change is rolled back.
   * @default none
   */
  healthCheck: fields({
    /** A bash script, run once as root, in `/` or in the connection's `root`. */
    command: nonEmpty,
    /**
     * How long it may run.
     * @default 60
     */
    timeoutSeconds: seconds().default(60),
  }).optional(),
  /**
   * How a Node is drained, by kubectl's rules. It needs `cluster`.
   * @default the drain fails if a pod would lose its local data, or has no controller
   */
  drain: drainSchema.prefault({}),
  /**
   * The time limit for a change to reboot the node, pass its health check and have the Node Ready. If it runs out, the
   * node undoes the change. It applies to every change with `cluster`, and otherwise only to one that reboots.
   * @default 600
   */
  confirmTimeoutSeconds: seconds().default(600),
});

export interface PolicySchema extends Named<typeof schema> {}
export const policySchema: PolicySchema = schema;

export type RolloutPolicy = z.output<typeof policySchema>;
export type PolicyInput = z.input<typeof policySchema>;

/** How many nodes go first, and how many may be changing at once. */
export interface Pace {
  readonly canary: number;
  readonly budget: number;
}

export function paceOf(
  { canary, maxUnavailable }: Pick<RolloutPolicy, "canary" | "maxUnavailable">,
  nodes: number,
): Pace {
  const budget = typeof maxUnavailable === "number" ? maxUnavailable : (nodes * percentOf(maxUnavailable)) / 100;
  return { canary, budget: Math.max(1, Math.floor(budget)) };
}

export function describePace(canary: number, atOnce: number | string): string {
  return `${canary > 0 && atOnce !== 1 ? `${canary} first and then ` : ""}${atOnce} at a time`;
}
