import { messageOf } from "./problems";
import type { FieldPath, Problem } from "./problems";

/** Anything that people are told besides an error, from any layer. */
export interface Notice extends Problem {
  /** `progress` is out of date once the next has come. `skipped` is a part of a change that was left out. */
  readonly level: "progress" | "info" | "skipped" | "warning";
  /** Names the kind of notice, for programs. The sentence may be reworded, and this stays. */
  readonly code: string;
}

/** The result of a check. Problems stop a plan, and warnings do not. */
export interface Findings {
  readonly problems: readonly Problem[];
  readonly warnings: readonly Notice[];
}

export type Notify = (notice: Notice) => void;

export function notice(level: Notice["level"], code: string, message: string, path: FieldPath = []): Notice {
  return { level, code, path, message };
}

export function warning(code: string, path: FieldPath, message: string): Notice {
  return notice("warning", code, message, path);
}

export function warningIf(condition: unknown, code: string, path: FieldPath, message: string): Notice[] {
  return condition ? [warning(code, path, message)] : [];
}

/** A refresh has only the stored kubeconfig. If that has expired, failing would block the update that stores a new one. */
export function notChecked(what: string, error: unknown): Notice {
  return warning("not-checked", [], `${what} could not be checked, so the next update does that. ${messageOf(error)}`);
}

/** For problems that do not stop what is being done. */
export function asWarnings(code: string, problems: readonly Problem[]): Notice[] {
  return problems.map(({ path, message }) => warning(code, path, message));
}
