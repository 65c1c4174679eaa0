// Turns zod's issues into problems that name the field and the fix.
import { distance } from "fastest-levenshtein";
import { z } from "zod";
import { SpecError } from "../basics/problems";
import type { FieldPath, Problem } from "../basics/problems";
import { isList, isRecord } from "../basics/tree";
import { respellKeywords } from "./json-schema";

const TYPE_ADVICE: Readonly<Record<string, string>> = {
  string: "must be text; put it in quotes",
  boolean: "must be true or false",
  array: "must be a list",
  object: "must be a map of fields",
  record: "must be a map of names to values",
};

/** The share of the longer name that may differ. */
const MAX_DIFFERENCE = 0.4;
/** Two letters that changed places count as two edits, which is half of a short name. */
const sortLetters = (name: string): string => name.split("").sort().join("");

/** The known name that was probably meant, if any is near. Letter case makes no difference. */
export function nearestName(name: string, known: readonly string[]): string | undefined {
  const typed = name.slice(0, 128).toLowerCase();
  const near = known.flatMap((candidate) => {
    const lower = candidate.toLowerCase();
    const edits = distance(typed, lower);
    const difference = edits / Math.max(typed.length, lower.length);
    const isSwap = edits === 2 && sortLetters(typed) === sortLetters(lower);
    return difference <= MAX_DIFFERENCE || isSwap ? [{ candidate, difference }] : [];
  });
  return near.sort((a, b) => a.difference - b.difference)[0]?.candidate;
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
  const known = issue.message.split(" ");
  return issue.keys.map((key) => {
    const nearest = nearestName(key, known);
    const advice = nearest ? `the nearest is "${nearest}"` : `the known ones are: ${known.join(", ")}`;
    return { path: [...path, key], message: `is not a known field; ${advice}` };
  });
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
