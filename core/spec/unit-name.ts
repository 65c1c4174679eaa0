import { matching } from "./fields";
import type { TextField } from "./fields";

const NAME = String.raw`(?:[\w:.-]|\\x[\da-f]{2})+`;

export const UNIT_TYPES: string = "service|socket|timer|path|target|mount|automount|swap|slice";

/** A unit of one of these types. A template is not a unit. */
export function unitName(types: string, advice: string): TextField {
  return matching(new RegExp(String.raw`^(?=.{1,255}$)${NAME}(@${NAME})?\.(${types})$`), advice);
}

export const unitOrTemplateName: TextField = matching(
  new RegExp(String.raw`^(?=.{1,253}$)${NAME}(@(${NAME})?)?\.(${UNIT_TYPES})$`),
  "must be a unit's full name, such as chrony.service or fstrim.timer",
);

export function isTemplate(name: string): boolean {
  return name.includes("@.");
}
