// A config's files and settings as text, with its secrets masked.
import { sha256 } from "../basics/bytes";
import { showMarks } from "../basics/marks";
import { memoiseFor } from "../basics/memoise";
import type { CompiledSpec } from "../compile/compile";
import { bootPlan } from "../compile/delivery";
import type { Compilation } from "../compile/masked";
import { formatOf } from "../custom-data/render";
import { allFiles } from "../plan/plan";
import type { PlanFile } from "../plan/plan";
import { masker, secretsInPlan } from "./secrets";
import type { Masker } from "./secrets";
import { showContent, showSettings } from "./show";
import type { Spec } from "../spec/schema";
import { userDataOf } from "../spec/user-data";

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
