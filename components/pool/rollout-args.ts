import { z } from "zod";
import { drainSchema } from "../../core/rollout/drain";
import { fields, seconds, url } from "../../core/spec/fields";
import { CONFIRM_SECONDS } from "../../rollout/target";
import { healthCheckSchema } from "../health-check";
import type { Field } from "../inputs";

export const rolloutSchema = fields({
  /**
   * How many instances must take a change before any other gets it. One that has it already does not count.
   * @default 1
   */
  canary: z.number().int("must be a whole number from 0").min(0, "must be a whole number from 0").default(1),
  /**
   * How many instances may be changing at once: a number, or a percentage of those that run, rounded down to at least 1.
   * No wave has more than 100.
   * @default 1
   */
  maxUnavailable: z.union([z.number(), z.string()]).default(1),
  /**
   * Runs on an instance after a change and after a reimage. If it fails, a change is rolled back.
   * @default none
   */
  healthCheck: healthCheckSchema.optional(),
  /**
   * Whether to drain and reimage an instance for a change that cannot be made in place: the image, the `aks` or `flex`
   * provisioner's config, `cloudConfig` and `ignition`. It needs `cluster`.
   * @default false: nothing is ever reimaged
   */
  reimage: z.boolean().default(false),
  /**
   * How a Node is drained, by kubectl's rules. It needs `cluster`.
   * @default the drain fails if a pod would lose its local data, or has no controller
   */
  drain: drainSchema.optional(),
  /**
   * The time limit for a change to reboot an instance, pass its health check and have the Node Ready. If it runs out,
   * the instance undoes the change.
   * @default 600
   */
  confirmTimeoutSeconds: seconds().default(CONFIRM_SECONDS),
  /**
   * The address of Azure's Resource Manager.
   * @default the one that azure-native's token is for
   */
  endpoint: url("https").optional(),
});

export type Rollout = z.output<typeof rolloutSchema>;
type RolloutInput = z.input<typeof rolloutSchema>;

/** How a change reaches a pool's running instances. */
export type RolloutArgs = { readonly [Key in keyof RolloutInput]: Field<RolloutInput[Key]> };
