// `units`, and the `onChange` that units and files share.
import { z } from "zod";
import { collect, refuse } from "../basics/problems";
import { isList } from "../basics/tree";
import { checked, fields, matching, text } from "./fields";
import type { Named, TextField } from "./fields";
import { withRole } from "./roles";

const NAME = String.raw`(?:[\w:.-]|\\x[\da-f]{2})+`;

const UNIT_TYPES = "service|socket|timer|path|target|mount|automount|swap|slice";

/** A unit of one of these types. A template is not a unit. */
export function unitName(types: string, advice: string): TextField {
  return matching(new RegExp(String.raw`^(?=.{1,255}$)${NAME}(@${NAME})?\.(${types})$`), advice);
}

const unitOrTemplateName: TextField = matching(
  new RegExp(String.raw`^(?=.{1,253}$)${NAME}(@(${NAME})?)?\.(${UNIT_TYPES})$`),
  "must be a unit's full name, such as chrony.service or fstrim.timer",
);

export function isTemplate(name: string): boolean {
  return name.includes("@.");
}

/** The template of an instance. Any other name comes back as it is. */
export function templateOf(name: string): string {
  return name.replace(/@.*\./, "@.");
}

const unitNames = z.array(unitName(UNIT_TYPES, "must be a unit's full name, such as containerd.service"));

const script = text((typed) => {
  if (typed.trim() === "") refuse("is empty; leave it out");
  if (/\r\n|\0/.test(typed)) refuse("has CRLF line endings or a NUL, so bash would misread it; save it with LF");
  if (/^#!(?!.*\b(ba)?sh\b)/.test(typed)) refuse("is run by bash; put another language in a file, and run that");
  return typed;
});

const onChangeFields = fields({
  /**
   * Units to reload, if they are running and are not restarted.
   * @default none
   */
  reload: unitNames.optional(),
  /**
   * Units to restart. One that is stopped is started.
   * @default none
   */
  restart: unitNames.optional(),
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

export interface OnChangeSchema extends Named<typeof onChangeFields> {}
export const onChangeSchema: OnChangeSchema = onChangeFields;

export type OnChange = z.output<typeof onChangeSchema>;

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
  if (!/^\w[\w.@:+-]{0,240}$/.test(name)) refuse("must be a plain file name, such as 90-site.conf");
  return dropInName(name);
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
