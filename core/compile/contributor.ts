import type { Findings } from "../basics/notices";
import type { FieldPath } from "../basics/problems";
import type { SelectedHotfix } from "../hotfix/select";
import type { Claim } from "../plan/conflicts";
import type { Plan, PlanFile } from "../plan/plan";
import type { Spec } from "../spec/schema";
import type { Sources } from "./sources";

/** A file, and the field that is blamed if it clashes with another. */
export interface ContributedFile {
  readonly file: PlanFile;
  readonly field: FieldPath;
}

/** What one topic of a spec adds to the plan, with its problems and warnings. */
export interface Contribution
  extends Partial<Findings>, Partial<Pick<Plan, "units" | "actions" | "requirements" | "controller">> {
  readonly files?: readonly ContributedFile[];
  /** Paths that are written, but not as files of the plan. */
  readonly claims?: readonly Claim[];
  readonly hotfix?: SelectedHotfix;
  /** Set when an unknown value keeps the contributor from telling which files exist. */
  readonly isUnknown?: boolean;
}

export interface Contributor {
  /** The top-level fields that it looks at. In a preview it is left out while one of them is not known well enough. */
  readonly reads: readonly (keyof Spec)[];
  contribute(spec: Spec, sources: Sources): Contribution;
}

export function filesFrom(field: keyof Spec, files: readonly PlanFile[]): ContributedFile[] {
  return files.map((file) => ({ file, field: [field] }));
}

/** Several contributions as one. It has every list, if only an empty one. */
export type Combined = Contribution & Required<Omit<Contribution, "controller" | "hotfix">>;

export function combine(parts: readonly Contribution[]): Combined {
  return {
    files: parts.flatMap((part) => part.files ?? []),
    claims: parts.flatMap((part) => part.claims ?? []),
    units: parts.flatMap((part) => part.units ?? []),
    actions: parts.flatMap((part) => part.actions ?? []),
    requirements: parts.flatMap((part) => part.requirements ?? []),
    problems: parts.flatMap((part) => part.problems ?? []),
    warnings: parts.flatMap((part) => part.warnings ?? []),
    controller: parts.find((part) => part.controller)?.controller,
    hotfix: parts.find((part) => part.hotfix)?.hotfix,
    isUnknown: parts.some((part) => part.isUnknown),
  };
}
