import { z } from "zod";
import { refuse } from "../basics/problems";
import { fields, text } from "./fields";
import type { Named } from "./fields";
import { UNIT_TYPES, unitName } from "./unit-name";

const units = z.array(unitName(UNIT_TYPES, "must be a unit's full name, such as containerd.service"));

const script = text((typed) => {
  if (typed.trim() === "") refuse("is empty; leave it out");
  if (/\r\n|\0/.test(typed)) refuse("has CRLF line endings or a NUL, so bash would misread it; save it with LF");
  return /^#!(?!.*\b(ba)?sh\b)/.test(typed)
    ? refuse("is run by bash; put another language in a file, and run that")
    : typed;
});

const schema = fields({
  /**
   * Units to reload, if they are running and are not restarted.
   * @default none
   */
  reload: units.optional(),
  /**
   * Units to restart. One that is stopped is started.
   * @default none
   */
  restart: units.optional(),
  /**
   * A bash script, run as root in `/` under `set -e`, for at most 300 seconds. If it fails, the change is undone.
   * @default none
   */
  run: script.optional(),
  /**
   * Whether to drain the node first. That takes a `cluster`, and without one it only warns.
   * @default false, or true with `reboot`
   */
  drain: z.boolean().optional(),
  /**
   * Whether to reboot a running host after the change. A first boot only warns.
   * @default false
   */
  reboot: z.boolean().optional(),
});

export interface OnChangeSchema extends Named<typeof schema> {}
export const onChangeSchema: OnChangeSchema = schema;

export type OnChange = z.output<typeof onChangeSchema>;
