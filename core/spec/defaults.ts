// Takes the defaults back out of a parsed spec. Left in, they would override the layers beneath it.
import type { FieldPath } from "../basics/problems";
import { isList, isRecord } from "../basics/tree";
import type { MergedLayers } from "./layers";
import type { Spec } from "./schema";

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

/** Changes `value`, which is the part of the spec at `path`, in place. */
export function removeDefaults(value: unknown, layers: MergedLayers, path: FieldPath = []): void {
  if (isList(value)) value.forEach((item, index) => removeDefaults(item, layers, [...path, index]));
  if (!isRecord(value)) return;
  const parent = path.filter((step) => typeof step === "string").join(".");
  for (const [key, item] of Object.entries(value)) {
    if (PARENTS.get(key) === parent && !layers.mentions([...path, key])) Reflect.deleteProperty(value, key);
    else removeDefaults(item, layers, [...path, key]);
  }
}
