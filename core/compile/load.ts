import { removeDefaults } from "../spec/defaults";
import type { LoadedSpec } from "../spec/defaults";
import { compileKnown } from "./compile";
import type { CompiledSpec } from "./compile";
import { diskSources } from "./sources";
import { readSpecFile } from "./spec-file";
import { withLayers } from "./stack";

/** Compiles a spec file and hands the result to `use`. Problems and warnings get their files and lines. */
export function withSpecFile<T>(file: string, use: (compiled: CompiledSpec) => T, bytes?: Buffer): T {
  const sources = diskSources();
  return withLayers([readSpecFile(file, bytes)], sources, (merged) => use(compileKnown(merged, sources)));
}

/**
 * Reads and validates a YAML or JSON spec, with the files that it extends merged in. Its `source` and `hotfix` paths come
 * back absolute. A setting that the files leave out stays out, so a base config or the cluster can still give it.
 * @throws SpecError with every problem, each with its field and line
 */
export function loadSpec(path: string): LoadedSpec {
  const sources = diskSources();
  return withLayers([readSpecFile(path)], sources, (merged) => {
    const { spec } = compileKnown(merged, sources);
    removeDefaults(spec, merged);
    return spec;
  });
}
