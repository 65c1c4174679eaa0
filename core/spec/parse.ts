import { MAX_PLAN_FILES } from "../basics/limits";
import { isMarked, mark, UNKNOWN } from "../basics/marks";
import { formatField, refuse, SpecError, startsWith } from "../basics/problems";
import type { FieldPath, Problem } from "../basics/problems";
import { isList, isRecord, mapTree } from "../basics/tree";
import { check, withField } from "../input/validate";
import { keywordAt, takesText } from "./roles";
import { specSchema } from "./schema";
import type { Spec } from "./schema";

const REPAIR_ROUNDS = 8;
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

interface ParsedSpec {
  /** It can be relied on only if there are no problems, and then only outside the `guessed` fields. */
  readonly spec: Spec;
  /** The invalid fields. An unknown one is not invalid. */
  readonly problems: readonly Problem[];
  /** The fields that hold a placeholder instead of the user's value. A problem with one of them is not reported. */
  readonly placeholders: readonly FieldPath[];
  /** The top-level fields that hold a made-up value, because a keyword, number, list or map was unknown or invalid. */
  readonly guessed: ReadonlySet<string | number>;
}

/** Replaces bad or unknown fields until the input parses, so that one field does not hide the problems in another. */
class Repair {
  readonly placeholders: FieldPath[] = [];
  readonly guessed: Set<string | number> = new Set();
  private readonly unknowns: FieldPath[] = [];
  private readonly attempts: Map<string, number> = new Map();
  value: unknown;

  constructor(input: unknown) {
    this.value = mapTree(input, (value, path) => {
      if (isMarked(value)) this.placeholders.push(path);
      if (value !== UNKNOWN) return value;
      this.unknowns.push(path);
      if (!takesText(specSchema, path)) this.guess(path);
      return this.newPlaceholder("unknown", path);
    });
  }

  /** Whether a problem at `path` comes only from an unknown value, or from an earlier repair. */
  isCausedByPlaceholder(path: FieldPath): boolean {
    const emptied = this.placeholders.filter((placeholder) => this.attempts.has(formatField(placeholder)));
    return this.unknowns.some((unknown) => startsWith(path, unknown)) || emptied.some((each) => startsWith(each, path));
  }

  /** The first attempt puts a placeholder in the field, the second removes the field, and the third its parent. */
  replace(path: FieldPath): void {
    const attempt = this.attempts.get(formatField(path)) ?? 0;
    this.attempts.set(formatField(path), attempt + 1);
    if (attempt > 1 || this.unknowns.some((unknown) => startsWith(unknown, path))) this.guess(path);
    const value = attempt === 0 ? this.newPlaceholder("invalid", path) : undefined;
    this.value = withField(this.value, attempt > 1 ? path.slice(0, -1) : path, value);
  }

  private newPlaceholder(kind: "unknown" | "invalid", path: FieldPath): unknown {
    const keyword = keywordAt(specSchema, path);
    if (keyword !== undefined) this.guess(path);
    return keyword ?? mark(kind, this.placeholders.push(path));
  }

  private guess(path: FieldPath): void {
    this.guessed.add(path[0] ?? "");
  }
}

/** @throws SpecError when too little of the input is valid to go on with */
export function parseSpec(input: unknown): ParsedSpec {
  if (isRecord(input) && isList(input.files) && input.files.length > MAX_PLAN_FILES) {
    refuse(`has more than the limit of ${MAX_PLAN_FILES} files`, ["files"]);
  }
  const found = new Map(findNonLiterals(input).map((problem) => [formatField(problem.path), problem]));
  const repair = new Repair(input);
  for (let round = 0; round < REPAIR_ROUNDS && found.size <= MAX_PROBLEMS_TO_REPAIR; round++) {
    const { value: spec, problems } = check(specSchema, repair.value);
    if (spec)
      return { spec, problems: [...found.values()], placeholders: repair.placeholders, guessed: repair.guessed };
    for (const problem of problems.filter(({ path }) => !repair.isCausedByPlaceholder(path))) {
      if (!found.has(formatField(problem.path))) found.set(formatField(problem.path), problem);
    }
    const paths = new Map(problems.map(({ path }) => [formatField(path), path]));
    if (found.size <= MAX_PROBLEMS_TO_REPAIR) for (const path of paths.values()) repair.replace(path);
  }
  throw new SpecError([...found.values()].slice(0, MAX_PROBLEMS_TO_REPAIR));
}
