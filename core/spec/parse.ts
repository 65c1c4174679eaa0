import { check, withField } from "../input/validate";
import { MAX_PLAN_FILES } from "../basics/limits";
import { formatField, refuse, SpecError } from "../basics/problems";
import type { Problem } from "../basics/problems";
import { isList, isRecord, mapTree } from "../basics/tree";
import { UNKNOWN } from "../basics/marks";
import { specSchema } from "./schema";
import type { Spec } from "./schema";

const REPAIR_ROUNDS = 5;
const MAX_PROBLEMS_TO_REPAIR = 200;

/** CDKTF writes an unresolved number as a huge negative one. */
const CDKTF_NUMBERS_BELOW = -1e280;

function whyNotLiteral(value: unknown): string | undefined {
  const isToken =
    typeof value === "string"
      ? /[$#&]\{TfToken\[/.test(value)
      : typeof value === "number" && value < CDKTF_NUMBERS_BELOW;
  if (isToken)
    return "holds an unresolved CDKTF token, which compressing would hide from Terraform; give a literal value";
  if (typeof value !== "string") return undefined;
  if (value.includes("Calling [toString] on an [Output<T>]")) return "holds an Output as text; use pulumi.interpolate";
  return /\p{Cs}/u.test(value) ? "holds half of a surrogate pair, which UTF-8 cannot carry" : undefined;
}

function findNonLiterals(input: unknown): Problem[] {
  const problems: Problem[] = [];
  mapTree(input, (value, path) => {
    const key = path.at(-1);
    const message = key === "__proto__" ? "cannot be a key" : (whyNotLiteral(value) ?? whyNotLiteral(key));
    if (message) problems.push({ path, message });
    return value;
  });
  return problems;
}

/**
 * Validates each field. So that the rules between fields can still be checked, an invalid one is
 * replaced by a placeholder, or else left out: the spec is only sound when there are no problems.
 */
export function parseSpec(input: unknown): { spec: Spec; problems: Problem[] } {
  if (isRecord(input) && isList(input.files) && input.files.length > MAX_PLAN_FILES) {
    refuse(`has more than the limit of ${MAX_PLAN_FILES} files`, ["files"]);
  }
  const found = new Map(findNonLiterals(input).map((problem) => [formatField(problem.path), problem]));
  const replaced = new Set<string>();
  let repaired = mapTree(input, (value) => value);
  for (let round = 0; round < REPAIR_ROUNDS; round++) {
    const { value, problems } = check(specSchema, repaired);
    if (value) return { spec: value, problems: [...found.values()] };
    for (const problem of problems) {
      const field = formatField(problem.path);
      if (!found.has(field)) found.set(field, problem);
      if (found.size <= MAX_PROBLEMS_TO_REPAIR)
        repaired = withField(repaired, problem.path, replaced.has(field) ? undefined : UNKNOWN);
      replaced.add(field);
    }
    if (found.size > MAX_PROBLEMS_TO_REPAIR) break;
  }
  throw new SpecError([...found.values()].slice(0, MAX_PROBLEMS_TO_REPAIR));
}
