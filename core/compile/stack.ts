// Resolves `extends`: puts the files that a layer extends beneath it.
import { resolve } from "node:path";
import { z } from "zod";
import { compareText } from "../basics/bytes";
import { UNKNOWN } from "../basics/marks";
import { changeProblems, formatProblem, SpecError } from "../basics/problems";
import type { FieldPath, Problem } from "../basics/problems";
import { isList, isRecord } from "../basics/tree";
import { check } from "../input/validate";
import { localPath } from "../spec/fields";
import { mergeLayers } from "../spec/layers";
import type { Layer, MergedLayers } from "../spec/layers";
import type { Sources } from "./sources";

const MAX_FILES = 100;

function refuseIn(layer: Layer, path: FieldPath, message: string): never {
  const problem = { path: ["extends", ...path], message };
  throw new SpecError([layer.locate?.(problem) ?? problem]);
}

function readBase(layer: Layer, index: number, file: string, sources: Sources): Layer {
  try {
    const base = sources.spec(file);
    return isRecord(base.value) ? base : refuseIn(layer, [index], `${file} must hold a map of fields`);
  } catch (error) {
    // A fault inside the file has its own line. One that cannot be read is the fault of the line that names it.
    const [problem] = error instanceof SpecError ? error.problems : [];
    if (problem?.file !== file || problem.line !== undefined) throw error;
    return refuseIn(layer, [index], formatProblem(problem));
  }
}

/** A file that two layers extend is merged only the first time. Merging it again would undo the layers in between. */
function withBases(layer: Layer, sources: Sources, seen: Set<string>, chain: readonly string[]): Layer[] {
  if (!isRecord(layer.value)) return [layer];
  const { extends: given, ...value } = layer.value;
  if (given === UNKNOWN || (isList(given) && given.includes(UNKNOWN)))
    refuseIn(layer, [], "must be known in a preview; give plain paths");
  const { value: files = [], problems } = check(z.array(localPath), given ?? []);
  if (problems[0]) refuseIn(layer, problems[0].path, problems[0].message);
  const bases = files
    .map((file) => resolve(file))
    .flatMap((file, index) => {
      if (chain.includes(file))
        refuseIn(layer, [index], "leads back to this file; remove one of the extends entries that form the loop");
      if (seen.has(file)) return [];
      if (seen.add(file).size > MAX_FILES)
        refuseIn(layer, [index], `takes the spec past its limit of ${MAX_FILES} files`);
      return withBases(readBase(layer, index, file, sources), sources, seen, [...chain, file]);
    });
  return [...bases, { ...layer, value }];
}

function byPlace(a: Problem, b: Problem): number {
  return compareText(a.file ?? "", b.file ?? "") || (a.line ?? 0) - (b.line ?? 0);
}

/** Runs `work` on the layers as one. Each problem that it throws then names the layer, and the line, that set the value. */
export function withLayers<T>(layers: readonly Layer[], sources: Sources, work: (merged: MergedLayers) => T): T {
  const seen = new Set<string>();
  const merged = mergeLayers(layers.flatMap((layer) => withBases(layer, sources, seen, [])));
  return changeProblems(
    () => work(merged),
    (problems) => problems.map(merged.locate).sort(byPlace),
  );
}
