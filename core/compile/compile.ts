// From a spec to everything that a node is given, whichever way it travels.
import { compareText } from "../basics/bytes";
import { collect, startsWith, throwIfAny } from "../basics/problems";
import type { Problem } from "../basics/problems";
import { NO_HOTFIX } from "../hotfix/select";
import type { SelectedHotfix } from "../hotfix/select";
import { findConflicts, PlanBudget } from "../plan/conflicts";
import type { Plan, PlanFile } from "../plan/plan";
import { parseSpec } from "../spec/parse";
import type { Spec } from "../spec/schema";
import { contract } from "./contract";
import { filesFrom } from "./contributor";
import type { ContributedFile, Contribution, Contributor } from "./contributor";
import { files } from "./files";
import { hotfix } from "./hotfix";
import { nspawn } from "./nspawn";
import { provisioner } from "./provisioners";
import { diskSources } from "./sources";
import type { Sources } from "./sources";

/** A clash between two files is blamed on the later one, so what the user cannot change comes first. */
const CONTRIBUTORS: readonly Contributor[] = [contract, provisioner, nspawn, files, hotfix];

export interface CompiledSpec {
  readonly spec: Spec;
  /** With its files sorted by path, and no hotfix sections yet: those depend on how it travels. */
  readonly plan: Plan<PlanFile>;
  readonly hotfix: SelectedHotfix;
  readonly warnings: readonly Problem[];
}

function checkTogether(all: readonly ContributedFile[], { distro }: Spec): Problem[] {
  const problems = findConflicts(
    all.map(({ file, field }) => ({ path: file.path, field })),
    distro,
  );
  const budget = new PlanBudget();
  for (const { file, field } of all)
    if (!budget.isSpent) collect(problems, field.slice(0, 2), () => budget.spend(file.content));
  return problems;
}

function assemble(spec: Spec, parts: readonly Contribution[]): Plan<PlanFile> {
  const { imageVersion, customImage } = spec;
  return {
    files: parts
      .flatMap((part) => part.files ?? [])
      .map(({ file }) => file)
      .sort((a, b) => compareText(a.path, b.path)),
    units: parts.flatMap((part) => part.units ?? []),
    actions: parts.flatMap((part) => part.actions ?? []),
    requirements: parts.flatMap((part) => part.requirements ?? []),
    controller: parts.find((part) => part.controller)?.controller,
    hotfix: spec.hotfix && { imageVersion, customImage, required: spec.hotfix.required },
    sections: [],
  };
}

/**
 * Validates a spec, in which any value may be `UNKNOWN`, and makes its plan. Returns nothing when too little is known.
 * @throws SpecError with every problem
 */
export function compileIfKnown(input: unknown, sources: Sources): CompiledSpec | undefined {
  const { spec, problems: invalid, standIns, guessed } = parseSpec(input);
  const able = CONTRIBUTORS.filter(({ reads }) => !reads.some((field) => guessed.has(field)));
  const parts = able.map((contributor) => contributor.contribute(spec, sources));
  const selected = parts.find((part) => part.hotfix)?.hotfix ?? NO_HOTFIX;
  const all = [...parts.flatMap((part) => part.files ?? []), ...filesFrom("hotfix", selected.own?.files ?? [])];

  // A rule that trips over a stand-in says nothing of the user's spec.
  const isReal = ({ path }: Problem): boolean => !standIns.some((standIn) => startsWith(path, standIn));
  const problems = [...parts.flatMap((part) => part.problems ?? []), ...checkTogether(all, spec)];
  throwIfAny([...invalid, ...problems.filter(isReal)]);
  if (guessed.size > 0 || parts.some((part) => part.isUnknown)) return undefined;
  const warnings = parts.flatMap((part) => part.warnings ?? []).filter(isReal);
  return { spec, plan: assemble(spec, parts), hotfix: selected, warnings };
}

/**
 * Validates a spec and makes its plan.
 * @throws SpecError with every problem
 */
export function compile(input: unknown, sources: Sources = diskSources()): CompiledSpec {
  const compiled = compileIfKnown(input, sources);
  if (!compiled) throw new Error("a spec with unknown values cannot be compiled");
  return compiled;
}
