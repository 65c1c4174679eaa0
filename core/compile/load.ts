// Loads a spec from its file.
import type { FieldPath } from "../basics/problems";
import { isList, isRecord } from "../basics/tree";
import type { MergedLayers } from "../spec/layers";
import type { Spec } from "../spec/schema";
import { compileKnown } from "./compile";
import type { CompiledSpec } from "./compile";
import { diskSources, readSpecFile } from "./sources";
import { withLayers } from "./stack";

/** Each field whose default says something. An empty list or map overrides nothing, and may stay. */
const DEFAULTED = {
  customImage: "",
  secret: "files",
  startKubelet: "provisioner",
  kubeletUnit: "provisioner",
  networkPlugin: "provisioner",
  installDriver: "provisioner.gpu",
  devicePlugin: "provisioner.gpu",
  delivery: "hotfix",
  follow: "hotfix",
  required: "hotfix",
  machines: "nspawn",
} as const;

const PARENTS: ReadonlyMap<string, string> = new Map(Object.entries(DEFAULTED));

type Defaulted = keyof typeof DEFAULTED;

type WithoutDefaults<T> = T extends readonly (infer Item)[]
  ? WithoutDefaults<Item>[]
  : T extends Uint8Array | string | number | boolean | null | undefined
    ? T
    : string extends keyof T
      ? T
      : { [Key in keyof T as Exclude<Key, Defaulted>]: WithoutDefaults<T[Key]> } & Partial<
          Pick<T, keyof T & Defaulted>
        >;

/** A valid spec, normalised, with only the settings that were given. It is a `SpecInput` too. */
export type LoadedSpec = WithoutDefaults<Spec>;

/** Takes the defaults out of the part of a spec at `path`, in place. Left in, they would override the layers beneath. */
function removeDefaults(value: unknown, layers: MergedLayers, path: FieldPath = []): void {
  if (isList(value)) value.forEach((item, index) => removeDefaults(item, layers, [...path, index]));
  if (!isRecord(value)) return;
  const parent = path.filter((step) => typeof step === "string").join(".");
  for (const [key, item] of Object.entries(value)) {
    if (PARENTS.get(key) === parent && !layers.mentions([...path, key])) Reflect.deleteProperty(value, key);
    else removeDefaults(item, layers, [...path, key]);
  }
}

/** Compiles a spec file and hands the result to `use`. Problems and warnings get their files and lines. */
export function withSpecFile<T>(
  file: string,
  use: (compiled: CompiledSpec, layers: MergedLayers) => T,
  bytes?: Buffer,
): T {
  const sources = diskSources();
  return withLayers([readSpecFile(file, bytes)], sources, (merged) => use(compileKnown(merged, sources), merged));
}

/**
 * Reads and validates a YAML or JSON spec, with the files that it extends merged in. Its `source` and `hotfix` paths come
 * back absolute. A setting that the files leave out stays out, so a base config or the cluster can still give it.
 * @throws SpecError with every problem, each with its field and line
 */
export function loadSpec(path: string): LoadedSpec {
  return withSpecFile(path, ({ spec }, layers) => {
    removeDefaults(spec, layers);
    return spec;
  });
}
