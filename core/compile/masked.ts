// A spec is compiled twice: as it is, for the node, and with marks for its secrets, for people. Masking
// the files afterwards could not tell which `110` was the secret one.
import { resolve } from "node:path";
import { changeProblems, startsWith } from "../basics/problems";
import type { FieldPath, Problem } from "../basics/problems";
import { MASK } from "../basics/secret-text";
import { isRecord, mapTree } from "../basics/tree";
import type { Layer, MergedLayers } from "../spec/layers";
import { hasRole, maskInput } from "../spec/roles";
import { specSchema } from "../spec/schema";
import { compileIfKnown, compileKnown } from "./compile";
import type { CompiledSpec } from "./compile";
import type { Sources } from "./sources";
import { withLayers } from "./stack";

export interface Compilation {
  /** In a preview, this holds marks for what is unknown. */
  readonly actual: CompiledSpec;
  readonly masked: CompiledSpec;
  /** The secret values, by field. */
  readonly secrets: Readonly<Record<string, string>>;
}

/** A file with secret content is a secret file, with the mode that it would have had anyway. */
function markSecretFiles(input: unknown, secretPaths: readonly FieldPath[], hiddenSources: string[]): unknown {
  return mapTree(input, (file, path) => {
    if (!isRecord(file)) return file;
    const isSecretContent = (key: string): boolean =>
      secretPaths.some((secret) => startsWith([...path, key], secret)) &&
      hasRole(specSchema, [...path, key], "content");
    if (typeof file.source === "string" && isSecretContent("source")) hiddenSources.push(file.source);
    if (file.secret === true || !Object.keys(file).some(isSecretContent)) return file;
    return { ...file, secret: true, permissions: file.permissions ?? "0644" };
  });
}

function compileMerged(merged: MergedLayers, sources: Sources): Compilation | undefined {
  const { value: input, secretPaths } = merged;
  const hiddenSources: string[] = [];
  const spec = markSecretFiles(input, secretPaths, hiddenSources);
  const { masked, secrets } = maskInput(specSchema, spec, secretPaths);
  // The only value that a message quotes, and that may be secret, is the path of a file that cannot be read.
  const hide = (problem: Problem): Problem =>
    hiddenSources.some((source) => problem.message.includes(resolve(source)))
      ? { ...problem, message: `${MASK}: ${problem.message.replace(/^.*: /s, "")}` }
      : problem;
  const actual = changeProblems(
    () => compileIfKnown({ ...merged, value: spec }, sources),
    (problems) => problems.map(hide),
  );
  if (!actual) return undefined;
  const hasSecrets = Object.keys(secrets).length > 0;
  return { actual, masked: hasSecrets ? compileKnown({ ...merged, value: masked }, sources) : actual, secrets };
}

/** Returns nothing when too little is known. */
export function compileWithSecrets(layers: readonly Layer[], sources: Sources): Compilation | undefined {
  return withLayers(layers, sources, (merged) => compileMerged(merged, sources));
}
