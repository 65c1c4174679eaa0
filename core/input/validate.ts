// Turns zod's issues into problems that name the field and the fix.
import { z } from "zod";
import { SpecError } from "../basics/problems";
import type { FieldPath, Problem } from "../basics/problems";
import { isList, isRecord } from "../basics/tree";
import { respellKeywords } from "./keywords";

const TYPE_ADVICE: Readonly<Record<string, string>> = {
  string: "must be text; put it in quotes",
  boolean: "must be true or false",
  array: "must be a list",
  object: "must be a map of fields",
  record: "must be a map of names to values",
};

function editDistance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) {
      next.push(Math.min((row[j] ?? 0) + Number(a[i] !== b[j]), (row[j + 1] ?? 0) + 1, (next[j] ?? 0) + 1));
    }
    row = next;
  }
  return row[b.length] ?? 0;
}

export function nearestName(name: string, known: readonly string[]): string {
  const typed = name.slice(0, 64).toLowerCase();
  const distance = (candidate: string): number =>
    editDistance(typed, candidate.toLowerCase()) / Math.max(typed.length, candidate.length);
  return known.reduce((best, candidate) => (distance(candidate) < distance(best) ? candidate : best));
}

/** For an unknown key the "message" carries the known ones, for `toProblems` to choose from. */
const describeIssue: z.core.$ZodErrorMap = (issue) => {
  if (issue.code === "unrecognized_keys" && issue.inst instanceof z.ZodObject) {
    return Object.keys(issue.inst.shape).join(" ");
  }
  if (issue.input === undefined) return issue.path?.length ? "is required" : "is empty";
  if (issue.code === "invalid_value") return `must be one of: ${issue.values.join(", ")}`;
  return issue.code === "invalid_type" ? TYPE_ADVICE[issue.expected] : undefined;
};

function toProblems(issue: z.core.$ZodIssue): Problem[] {
  const path = issue.path.filter((step) => typeof step !== "symbol");
  if (issue.code !== "unrecognized_keys") return [{ path, message: issue.message }];
  return issue.keys.map((key) => ({
    path: [...path, key],
    message: `is not a known field; the nearest is "${nearestName(key, issue.message.split(" "))}"`,
  }));
}

export function check<T>(schema: z.ZodType<T>, input: unknown): { value?: T; problems: Problem[] } {
  const asTyped = schema.safeParse(input);
  // Respelling walks the whole schema, which valid input need not pay for.
  const result = asTyped.success ? asTyped : schema.safeParse(respellKeywords(schema, input), { error: describeIssue });
  return result.success ? { value: result.data, problems: [] } : { problems: result.error.issues.flatMap(toProblems) };
}

export function parse<T>(schema: z.ZodType<T>, input: unknown): T {
  const { value, problems } = check(schema, input);
  if (value === undefined) throw new SpecError(problems);
  return value;
}

/** A copy of `tree` with `value` at `path`, or without that field when `value` is undefined. */
export function withField(tree: unknown, [step, ...rest]: FieldPath, value: unknown): unknown {
  if (step === undefined) return value;
  if (isList(tree)) return tree.map((item, index) => (index === step ? withField(item, rest, value) : item));
  if (!isRecord(tree)) return tree;
  const { [step]: old, ...others } = tree;
  const changed = withField(old, rest, value);
  return changed === undefined ? others : { ...others, [step]: changed };
}
