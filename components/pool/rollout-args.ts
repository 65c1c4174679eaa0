import { z } from "zod";
import { drainSchema } from "../../cluster/drain-options";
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
   * Runs on an instance after a change, which is rolled back if it fails; and after a reimage.
   * @default none
   */
  healthCheck: healthCheckSchema.optional(),
  /**
   * Whether to drain and reimage an instance for what nothing else can bring: the image, the `aks` or `flex`
   * provisioner's config, `cloudConfig` and `ignition`. It needs `cluster`.
   * @default false: nothing is ever reimaged
   */
  reimage: z.boolean().default(false),
  /**
   * How a Node is drained, by kubectl's rules. It needs `cluster`.
   * @default pods that would lose data, or never come back, stop the drain
   */
  drain: drainSchema.optional(),
  /**
   * How long a change gets to reboot an instance, pass its health check and have the Node Ready. Then the instance undoes it.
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
