// Labels and taints, by the rules that kubelet enforces when it starts.
import { z } from "zod";
import { findKeyword } from "../input/json-schema";
import { collect, refuse } from "../basics/problems";
import { sortKeys, withoutNulls } from "../basics/tree";
import { checked, fields, scalar } from "./fields";
import type { Named } from "./fields";
import { derive } from "../basics/marks";

const NAME = /^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;
export const DOMAIN: RegExp = /^(?=.{1,253}$)[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$/;
const NAME_RULE = "at most 63 letters, digits, -, _ and ., with a letter or digit at each end";

const RESERVED = /(^|\.)(kubernetes|k8s)\.io\//;
const ALLOWED = [
  /(^|\.)(kubelet|node)\.kubernetes\.io\//,
  /^kubernetes\.io\/(hostname|os|arch)$/,
  /^beta\.kubernetes\.io\/(instance-type|os|arch)$/,
  /^(topology|failure-domain\.beta)\.kubernetes\.io\/(zone|region)$/,
];

const EFFECTS = ["NoSchedule", "PreferNoSchedule", "NoExecute"] as const;

function checkPair(key: string, value: string): void {
  const parts = key.split("/");
  const isKey = parts.length <= 2 && NAME.test(parts.pop() ?? "") && parts.every((prefix) => DOMAIN.test(prefix));
  if (!isKey) refuse(`has an invalid key; it is an optional lower-case domain and /, then ${NAME_RULE}`);
  if (!isLabelValue(value)) refuse(`has an invalid value; it is ${NAME_RULE}`);
}

function checkLabel(key: string, value: string): void {
  checkPair(key, value);
  if (RESERVED.test(key) && !ALLOWED.some((pattern) => pattern.test(key))) {
    refuse("is a kubernetes.io or k8s.io label, on which kubelet exits; use node.kubernetes.io/ or your own domain");
  }
}

export const labels = z.record(z.string(), scalar.nullable()).transform(
  checked((record: Record<string, string | null>, problems) => {
    const given = withoutNulls(record);
    for (const [key, value] of Object.entries(given)) collect(problems, [key], () => checkLabel(key, value));
    return sortKeys(given);
  }),
);

export function isLabelValue(value: string): boolean {
  return value === "" || NAME.test(value);
}

export interface Taint {
  readonly key: string;
  readonly value: string;
  readonly effect: string;
}

export function splitTaint(taint: string): Taint {
  const [, key = taint, value = "", effect = ""] = /^([^=:]*)(?:=([^:]*))?:([^:]*)$/.exec(taint) ?? [];
  return { key, value, effect };
}

const taintObject = fields({
  /** The taint's key, such as `sku`. */
  key: z.string(),
  /**
   * The taint's value.
   * @default none
   */
  value: scalar.optional(),
  /** What happens to pods that do not tolerate the taint. */
  effect: z.enum(EFFECTS),
});

const TAINT_FORMS = `must be key=value:Effect, key:Effect or {key, value, effect}; the effects are ${EFFECTS.join(", ")}`;

function normaliseTaint(taint: string | z.output<typeof taintObject>): string {
  return typeof taint === "string" ? derive([taint], () => formatTaint(splitTaint(taint))) : formatTaint(taint);
}

function formatTaint({ key, value = "", effect: typed }: Omit<Taint, "value"> & Partial<Taint>): string {
  const effect = findKeyword(typed, EFFECTS) ?? refuse(TAINT_FORMS);
  checkPair(key, value);
  return value === "" ? `${key}:${effect}` : `${key}=${value}:${effect}`;
}

const schema = z.array(z.union([z.string(), taintObject], TAINT_FORMS).transform(checked(normaliseTaint))).transform(
  checked((list: string[], problems) => {
    const bySlot = new Map<string, string>();
    list.forEach((taint, index) => {
      // A node holds one taint for each key and effect.
      const { key, effect } = splitTaint(taint);
      const slot = `${key}:${effect}`;
      if ((bySlot.get(slot) ?? taint) !== taint) {
        problems.push({ path: [index], message: "has the key and effect of an earlier taint; keep one" });
      }
      bySlot.set(slot, taint);
    });
    return [...bySlot.values()];
  }),
);

export interface TaintsSchema extends Named<typeof schema> {}
export const taints: TaintsSchema = schema;
