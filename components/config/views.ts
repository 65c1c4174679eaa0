// A config's files and settings as text, with its secrets masked.
import { sha256 } from "../../core/basics/bytes";
import { showMarks } from "../../core/basics/marks";
import { memoiseFor } from "../../core/basics/memoise";
import type { CompiledSpec } from "../../core/compile/compile";
import { bootPlan } from "../../core/compile/delivery";
import type { Compilation } from "../../core/compile/masked";
import { formatOf } from "../../core/custom-data/render";
import { allFiles } from "../../core/plan/plan";
import type { PlanFile } from "../../core/plan/plan";
import { masker, secretsInPlan } from "../../core/preview/secrets";
import type { Masker } from "../../core/preview/secrets";
import { showContent, showSettings } from "../../core/preview/show";
import type { Spec } from "../../core/spec/schema";
import { userDataOf } from "../../core/spec/user-data";

export type Texts = Record<string, string>;

export const maskerOf: (compilation: Compilation) => Masker = memoiseFor(({ actual }: Compilation) =>
  masker(secretsInPlan(bootPlan(actual))),
);

/** Two paths that are unknown look the same, so the later one gets a number. */
export function byPath<T>(files: readonly PlanFile[], show: (file: PlanFile) => T): Record<string, T> {
  const shown = new Map<string, T>();
  for (const file of files) {
    const path = showMarks(file.path);
    shown.set(shown.has(path) ? `${path} (${shown.size + 1})` : path, show(file));
  }
  return Object.fromEntries(shown);
}

/** Whole files, whatever the delivery, since that is what the node ends up with. */
export function nodeFiles({ plan, hotfix }: CompiledSpec): PlanFile[] {
  return [...plan.files, ...(hotfix.own?.files ?? [])];
}

export function showFiles(compilation: Compilation): Texts {
  const mask = maskerOf(compilation);
  return byPath(nodeFiles(compilation.masked), (file) => showContent(file, mask));
}

export function userDataIn(spec: Spec, show: (text: string) => string): Texts {
  return Object.fromEntries(
    Object.entries(userDataOf(spec)).flatMap(([name, text]) => (text ? [[name, show(text)]] : [])),
  );
}

/** All that a config says besides its files and the user's own first-boot config. */
export function showConfigSettings(compilation: Compilation): Texts {
  const { spec, plan, hotfix } = compilation.masked;
  const atBoot = bootPlan(compilation.masked);
  const kept = allFiles(atBoot).filter(({ kind }) => kind === "stock-file");
  const deltaBases = (hotfix.delivered?.files ?? []).flatMap(({ before }) => before ?? []);
  return {
    format: formatOf(spec),
    ...showSettings({ ...plan, hotfix: atBoot.hotfix, sections: atBoot.sections }, maskerOf(compilation)),
    ...(kept.length > 0 ? { keptByCustomImages: kept.map(({ path }) => path).join(" ") } : {}),
    ...(deltaBases.length > 0 ? { deltaBase: sha256(deltaBases.join()).slice(0, 12) } : {}),
  };
}
