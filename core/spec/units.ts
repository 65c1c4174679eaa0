import { z } from "zod";
import { collect, refuse } from "../basics/problems";
import { isList } from "../basics/tree";
import { checked, fields } from "./fields";
import type { Named } from "./fields";
import { onChangeSchema } from "./on-change";
import { withRole } from "./roles";
import { unitOrTemplateName } from "./unit-name";

const dropIn = fields({
  /** The file's name, such as `90-site.conf`. `.conf` is added if it is missing. */
  name: withRole("structure", z.string()),
  /** The drop-in's text. */
  content: z.string(),
});

/** systemd reads only the drop-ins whose names end in `.conf`. */
export function dropInName(typed: string): string {
  return typed.endsWith(".conf") ? typed : `${typed}.conf`;
}

function checkDropInName(name: string): string {
  return /^\w[\w.@:+-]{0,240}$/.test(name)
    ? dropInName(name)
    : refuse("must be a plain file name, such as 90-site.conf");
}

const dropIns = z
  .union(
    [z.array(dropIn), z.record(z.string(), z.string())],
    "must be a list of {name, content}, or a map of names to text",
  )
  .transform(
    checked((given: z.output<typeof dropIn>[] | Record<string, string>, problems) => {
      const list = Array.isArray(given) ? given : Object.entries(given).map(([name, content]) => ({ name, content }));
      return list.map(({ name, content }, index) => ({
        name: collect(problems, isList(given) ? [index, "name"] : [name], () => checkDropInName(name)) ?? name,
        content,
      }));
    }),
  );

const schema = fields({
  /** The unit's full name, such as `prune.timer`. A template, such as `worker@.service`, may have files but no state. */
  name: withRole("structure", unitOrTemplateName),
  /**
   * The unit file's text. It goes into /etc/systemd/system.
   * @default the image's own unit file
   */
  content: z.string().optional(),
  /**
   * Drop-ins, as a list of `{name, content}` or a map of names to text.
   * @default none
   */
  dropIns: dropIns.optional(),
  /**
   * True enables and starts the unit. False disables and stops it.
   * @default as the node has it
   */
  enabled: z.boolean().optional(),
  /**
   * True masks and stops the unit. False takes away a mask in /etc.
   * @default as the node has it
   */
  masked: z.boolean().optional(),
  /**
   * What follows a change to its content or drop-ins. `{}` is nothing.
   * @default a running service, socket, timer or path restarts; for a template, its instances in `units` do
   */
  onChange: onChangeSchema.optional(),
});

export interface UnitSchema extends Named<typeof schema> {}
export const unitSchema: UnitSchema = schema;

export type UnitSpec = z.output<typeof unitSchema>;
