import type { FieldPath, Findings } from "../basics/problems";
import type { SelectedHotfix } from "../hotfix/select";
import type { Plan, PlanFile } from "../plan/plan";
import type { Spec } from "../spec/schema";
import type { Sources } from "./sources";

/** A file, and the field that is blamed if it clashes with another. */
export interface ContributedFile {
  readonly file: PlanFile;
  readonly field: FieldPath;
}

/** What one topic of a spec adds to the plan, and what it has to say of the spec. */
export interface Contribution
  extends Partial<Findings>, Partial<Pick<Plan, "units" | "actions" | "requirements" | "controller">> {
  readonly files?: readonly ContributedFile[];
  readonly hotfix?: SelectedHotfix;
  /** Set when an unknown value keeps it from telling which files there are. */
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
