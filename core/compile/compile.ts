// From a spec to everything that a node is given, whichever way it travels.
import { compareText } from "../basics/bytes";
import { NO_HOTFIX, selectHotfix } from "../hotfix/select";
import type { SelectedHotfix } from "../hotfix/select";
import { collect, startsWith, throwIfAny } from "../basics/problems";
import type { FieldPath, Problem } from "../basics/problems";
import { POOL_FACTS } from "./provisioners/aks";
import { renderContract } from "./contract";
import { renderOrdering } from "./nspawn";
import { renderProvisioner } from "./provisioners/index";
import { checkContent } from "../spec/files";
import { parseSpec } from "../spec/parse";
import { checkRules } from "../spec/rules";
import type { Spec } from "../spec/schema";
import { findConflicts, PlanBudget } from "../plan/conflicts";
import type { Claim } from "../plan/conflicts";
import { switchedOn } from "../plan/plan";
import type { Plan, PlanFile, Settings } from "../plan/plan";
import { diskSources, readContent } from "./sources";
import type { Sources } from "./sources";

export interface NodePlan {
  readonly spec: Spec;
  /** The configuration, sorted by path. */
  readonly files: readonly PlanFile[];
  readonly hotfix: SelectedHotfix;
  readonly settings: Settings;
  readonly warnings: readonly Problem[];
}

function readFiles(spec: Spec, sources: Sources, budget: PlanBudget, problems: Problem[]): PlanFile[] {
  return spec.files.flatMap((file, index): PlanFile[] => {
    if (budget.isSpent) return [];
    const content = collect(problems, ["files", index], () => budget.spend(checkContent(readContent(file, sources))));
    const mode = file.permissions ?? (file.secret ? "0600" : "0644");
    return content ? [{ path: file.path, mode, kind: file.secret ? "secret-file" : "file", content }] : [];
  });
}

function claimsOf(files: readonly PlanFile[], field: FieldPath): Claim[] {
  return files.map(({ path }) => ({ path, field }));
}

/**
 * Validates a spec and renders its files.
 * @throws SpecError with every problem
 */
export function planNode(input: unknown, sources: Sources = diskSources()): NodePlan {
  const { spec, problems: invalidFields } = parseSpec(input);
  const provisioned = renderProvisioner(spec, sources);
  const rules = checkRules(spec);
  const problems = [...rules.problems, ...provisioned.problems];
  const contractFiles = spec.contract ? [renderContract(spec.contract), ...provisioned.files] : [];
  const ordering = renderOrdering(spec);

  const hotfix = collect(problems, ["hotfix"], () => selectHotfix(spec, sources)) ?? NO_HOTFIX;
  const hotfixFiles = hotfix.own?.files ?? [];
  const budget = new PlanBudget();
  collect(problems, [], () => {
    for (const file of [...contractFiles, ...ordering, ...hotfixFiles]) budget.spend(file.content);
  });
  const userFiles = readFiles(spec, sources, budget, problems);

  const claims = [
    ...claimsOf(contractFiles, ["contract"]),
    ...claimsOf(ordering, ["nspawn"]),
    ...spec.files.map(({ path }, index) => ({ path, field: ["files", index, "path"] })),
    ...claimsOf(hotfixFiles, ["hotfix"]),
  ];
  problems.push(...findConflicts(claims, spec.distro));

  // A rule that trips over a field's stand-in says nothing new.
  const isNew = ({ path }: Problem): boolean => !invalidFields.some((invalid) => startsWith(path, invalid.path));
  throwIfAny([...invalidFields, ...problems.filter(isNew)]);
  return {
    spec,
    files: [...contractFiles, ...ordering, ...userFiles].sort((a, b) => compareText(a.path, b.path)),
    hotfix,
    settings: { ...provisioned.settings, ...hotfixSettings(spec) },
    warnings: [...rules.warnings, ...provisioned.warnings, ...hotfix.warnings],
  };
}

function hotfixSettings({ hotfix, imageVersion, customImage }: Spec): Settings {
  return hotfix ? { image: imageVersion, custom: switchedOn(customImage), required: switchedOn(hotfix.required) } : {};
}

/** The plan as it goes over SSH or into a folder: whole files, for any distro. */
export function directPlan(plan: NodePlan): Plan {
  throwIfAny(leftToPool(plan));
  return { settings: plan.settings, files: plan.files, sections: plan.hotfix.everyDistro() };
}

/** What an `aks` spec leaves to its `NodePool`. Without one, these are problems. */
export function leftToPool({ spec: { provisioner } }: NodePlan): Problem[] {
  const missing = provisioner?.kind === "aks" ? POOL_FACTS.filter((field) => provisioner[field] === undefined) : [];
  return missing.map((field) => ({
    path: ["provisioner", field],
    message: "is required, unless a NodePool fills it in",
  }));
}
