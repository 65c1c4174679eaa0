import type { FieldPath, Problem } from "../../basics/problems";
import { isRecord } from "../../basics/tree";

/** An escape hatch must not contradict a typed field, or `bootstrap.yaml` would be untrue. */
export function findOverlaps(
  typed: unknown,
  extra: unknown,
  path: FieldPath = ["provisioner", "extraConfig"],
): Problem[] {
  if (typed === undefined || extra === undefined) return [];
  if (!isRecord(typed) || !isRecord(extra))
    return [{ path, message: "is set from the spec's own fields; take it out of extraConfig, and use those" }];
  return Object.entries(typed).flatMap(([key, value]) => findOverlaps(value, extra[key], [...path, key]));
}
