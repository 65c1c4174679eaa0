// Compiles a spec into everything that a node is given, whether by custom data, SSH or Run Command.
import { compareText } from "../basics/bytes";
import { isMarked } from "../basics/marks";
import type { Notice } from "../basics/notices";
import { collect, problemIf, startsWith, throwIfAny } from "../basics/problems";
import type { Problem } from "../basics/problems";
import { NO_HOTFIX, selectHotfix } from "../hotfix/select";
import type { SelectedHotfix } from "../hotfix/select";
import { findConflicts, PlanBudget } from "../plan/conflicts";
import type { Claim } from "../plan/conflicts";
import type { Action, Plan, PlanFile } from "../plan/plan";
import type { HotfixSpec } from "../spec/hotfix";
import type { MergedLayers } from "../spec/layers";
import { parseSpec } from "../spec/parse";
import type { Spec } from "../spec/schema";
import { contract, provisioner } from "./contract";
import { combine, filesFrom } from "./contributor";
import type { Combined, ContributedFile, Contributor } from "./contributor";
import { files, units } from "./files-and-units";
import { userData } from "./first-boot";
import { kernel, nspawn, registries, trustedCas } from "./host-settings";
import { folderActions } from "./setups";
import { diskSources } from "./sources";
import type { Sources } from "./sources";
import { withLayers } from "./stack";

function checkDelivery(given: HotfixSpec): Problem[] {
  if (given.delivery === "url") return problemIf(!given.url, ["hotfix", "url"], "is required with delivery: url");
  return (["url", "follow", "proxy", "timeoutSeconds"] as const).flatMap((field) =>
    problemIf(given[field], ["hotfix", field], "has no effect without delivery: url"),
  );
}

const hotfix: Contributor = {
  reads: ["hotfix", "distro", "imageVersion", "customImage"],
  contribute(spec, sources) {
    const given = spec.hotfix;
    if (!given) return {};
    const problems = checkDelivery(given);
    if (isMarked(given.path)) return { problems, isUnknown: true };
    const selected = collect(problems, ["hotfix"], () => selectHotfix(spec, given, sources.hotfix(given.path)));
    return { hotfix: selected, problems, warnings: selected?.warnings };
  },
};

/** A clash between two files is reported on the later one, so files that the user cannot change come first. */
const CONTRIBUTORS: readonly Contributor[] = [
  contract,
  provisioner,
  nspawn,
  kernel,
  trustedCas,
  registries,
  files,
  units,
  userData,
  hotfix,
];

export interface CompiledSpec {
  readonly spec: Spec;
  /** With its files sorted by path, and no hotfix sections yet: those depend on how it travels. */
  readonly plan: Plan<PlanFile>;
  readonly hotfix: SelectedHotfix;
  readonly warnings: readonly Notice[];
}

function checkTogether(all: readonly ContributedFile[], claims: readonly Claim[], { distro }: Spec): Problem[] {
  const problems = findConflicts([...all.map(({ file, field }) => ({ path: file.path, field })), ...claims], distro);
  const budget = new PlanBudget();
  for (const { file, field } of all)
    if (!budget.isSpent) collect(problems, field.slice(0, 2), () => budget.spend(file.content));
  return problems;
}

/** An action with no paths is triggered by every file that has no action of its own. By default, that is all files. */
function actionsOf({ files: all, actions }: Combined): Action[] {
  const places = all.map(({ file, field }) => ({ ...file, isPlain: field[0] === "files" }));
  const inFolders = folderActions(places);
  const followed = new Set(
    [...actions, ...inFolders.filter(({ isOptional }) => !isOptional)].flatMap(({ paths = [] }) => paths),
  );
  const others = followed.size > 0 ? places.map(({ path }) => path).filter((path) => !followed.has(path)) : undefined;
  return [...inFolders, ...actions.map((action) => ({ paths: others, ...action }))];
}

function assemble({ imageVersion, customImage, hotfix: given }: Spec, whole: Combined): Plan<PlanFile> {
  return {
    files: whole.files.map(({ file }) => file).sort((a, b) => compareText(a.path, b.path)),
    units: whole.units,
    actions: actionsOf(whole),
    requirements: whole.requirements,
    controller: whole.controller,
    hotfix: given && { imageVersion, customImage, required: given.required },
    sections: [],
  };
}

/**
 * Validates a spec, in which any value may be `UNKNOWN`, and makes its plan. Returns nothing when too little is known.
 * @throws SpecError with every problem
 */
export function compileIfKnown({ value, locate }: MergedLayers, sources: Sources): CompiledSpec | undefined {
  const { spec, problems: invalid, placeholders, guessed } = parseSpec(value);
  const applicable = CONTRIBUTORS.filter(({ reads }) => !reads.some((field) => guessed.has(field)));
  const whole = combine(applicable.map((contributor) => contributor.contribute(spec, sources)));
  const { hotfix: selected = NO_HOTFIX, files: contributed, claims, problems: found, warnings } = whole;
  const all = [...contributed, ...filesFrom("hotfix", selected.own?.files ?? [])];

  // A problem with a placeholder value is not a problem in the user's spec.
  const isReal = ({ path }: Problem): boolean => !placeholders.some((placeholder) => startsWith(path, placeholder));
  throwIfAny([...invalid, ...[...found, ...checkTogether(all, claims, spec)].filter(isReal)]);
  if (guessed.size > 0 || whole.isUnknown) return undefined;
  return { spec, plan: assemble(spec, whole), hotfix: selected, warnings: warnings.filter(isReal).map(locate) };
}

export function compileKnown(merged: MergedLayers, sources: Sources): CompiledSpec {
  const compiled = compileIfKnown(merged, sources);
  if (!compiled) throw new Error("a spec with unknown values cannot be compiled");
  return compiled;
}

/**
 * Validates a spec and makes its plan.
 * @throws SpecError with every problem
 */
export function compile(input: unknown, sources: Sources = diskSources()): CompiledSpec {
  return withLayers([{ value: input, secretPaths: [] }], sources, (merged) => compileKnown(merged, sources));
}
