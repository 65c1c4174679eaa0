import { showMarks } from "./marks";
import { maskText } from "./secret-text";

/** Where a value sits in a spec: keys and list positions, from the top. */
export type FieldPath = readonly (string | number)[];

/** One thing that is wrong with an input. The message never holds the field's value. */
export interface Problem {
  /** The field, as keys and list positions. Empty when the problem is with the input as a whole. */
  readonly path: FieldPath;
  /** What is wrong, and how to fix it. */
  readonly message: string;
  /** The file, when the input came from one. */
  readonly file?: string;
  /** The line in that file, from 1. */
  readonly line?: number;
}

/** Adds the place where a problem, or a warning, is to be mended. */
export type Locate = <Found extends Problem>(found: Found) => Found;

export function formatField(path: FieldPath): string {
  const steps = path.map((step) =>
    typeof step === "string" && /^[A-Za-z_][\w-]*$/.test(step) ? `.${step}` : `[${JSON.stringify(step)}]`,
  );
  return steps.join("").replace(/^\./, "");
}

export function formatProblem({ path, message, file, line }: Problem): string {
  const place = [file, line].filter((part) => part !== undefined).join(":");
  // A token or a signed URL can turn up where a key or a path should be.
  return maskText(showMarks([place, formatField(path), message].filter((part) => part !== "").join(": ")));
}

/** Invalid input. Nothing was changed. */
export class SpecError extends Error {
  override readonly name: string = "SpecError";
  /** Every problem that was found. */
  readonly problems: readonly Problem[];

  constructor(problems: readonly Problem[]) {
    super(problems.map(formatProblem).join("\n"));
    this.problems = problems;
  }
}

export function refuse(message: string, path: FieldPath = []): never {
  throw new SpecError([{ path, message }]);
}

export function problemIf(condition: unknown, path: FieldPath, message: string): Problem[] {
  return condition ? [{ path, message }] : [];
}

export function throwIfAny(problems: readonly Problem[]): void {
  if (problems.length > 0) throw new SpecError(problems);
}

/** Runs `work`. If it refuses, adds its problems to `problems`, under `path`, and returns nothing. */
export function collect<T>(problems: Problem[], path: FieldPath, work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof SpecError)) throw error;
    for (const problem of error.problems) {
      const inOtherFile = problem.file !== undefined;
      problems.push(
        inOtherFile ? { path, message: formatProblem(problem) } : { ...problem, path: [...path, ...problem.path] },
      );
    }
    return undefined;
  }
}

/** Returns nothing if `work` refuses. */
export function unlessRefused<T>(work: () => T): T | undefined {
  return collect([], [], work);
}

/** Runs `work`, and passes the problems that it throws through `change`. */
export function changeProblems<T>(work: () => T, change: (problems: readonly Problem[]) => Problem[]): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof SpecError ? new SpecError(change(error.problems)) : error;
  }
}

/** Runs `work`, putting the problems that it throws under `path`. */
export function under<T extends object>(path: FieldPath, work: () => T): T {
  const problems: Problem[] = [];
  const result = collect(problems, path, work);
  if (!result) throw new SpecError(problems);
  return result;
}

export function startsWith(path: FieldPath, prefix: FieldPath): boolean {
  return prefix.every((step, index) => path[index] === step);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
