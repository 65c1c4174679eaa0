import { z } from "zod";
import { DEFAULT_MACHINES } from "../basics/node-paths";
import { fields, matching } from "./fields";
import type { Named } from "./fields";
import { withRole } from "./roles";
import { unitName } from "./unit-name";

const service = unitName("service", "must be a service's full name, such as foo.service or foo@bar.service");
const machine = matching(/^[A-Za-z0-9][\w.-]{0,63}$/, "must be a machine's name, such as kube1");

function distinct(names: readonly string[]): string[] {
  return [...new Set(names)].sort();
}

const schema = fields({
  /**
   * Host services that must have started before a machine does. If one fails or does not exist, the
   * machine never starts; if one is stopped or restarted, so is the machine.
   * @default none, and no ordering is written
   */
  additionalRequiredServices: z.array(service).transform(distinct).default([]),
  /**
   * The machines to order.
   * @default ["kube1", "kube2"]
   */
  machines: z
    .array(withRole("structure", machine))
    .min(1, "must name a machine; leave it out for kube1 and kube2")
    .transform(distinct)
    .default([...DEFAULT_MACHINES]),
});

export interface NspawnSchema extends Named<typeof schema> {}
export const nspawnSchema: NspawnSchema = schema;
