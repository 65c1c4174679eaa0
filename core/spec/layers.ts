// Merges the layers of a spec, remembering where each value came from and whether it is secret.
import { UNKNOWN } from "../basics/marks";
import { startsWith } from "../basics/problems";
import type { FieldPath, Locate, Problem } from "../basics/problems";
import { isList, isRecord } from "../basics/tree";
import { dropInName } from "./units";

/** Input that has not been validated. Any value may be `UNKNOWN`. */
export interface Layer {
  readonly value: unknown;
  /** The fields that came from secrets. All that is beneath one is secret too. */
  readonly secretPaths: readonly FieldPath[];
  /** Says where a problem with one of its own fields is to be mended. */
  readonly locate?: Locate;
}

export interface MergedLayers extends Required<Layer> {
  /** Whether any layer gives the field, if only as `null`. */
  readonly mentions: (path: FieldPath) => boolean;
}

/** A value, or the fields or items of one, with its place in the layer that set it. */
interface Field {
  readonly layer: Layer;
  readonly path: FieldPath;
  readonly isSecret: boolean;
  readonly value?: unknown;
  readonly fields?: ReadonlyMap<string, Field>;
  readonly items?: readonly Field[];
}

/** The lists that merge by a field of their items. */
const KEYS: Readonly<Record<string, string>> = { files: "path", units: "name", "units.dropIns": "name" };
/** In these maps, `null` also removes a default, so it is kept for the schema to see. */
const KEEPS_NULL = /^(contract\.(labels|kubeletFlags)|provisioner\.extraConfig)\./;
/** In these, a `null` that overrides no lower value is meant for cloud-init, so it is kept. */
const OWN_NULLS = /^cloudConfig\./;

/** A path without its list positions, such as `units.dropIns`. */
function topicOf({ path }: Field): string {
  return path.filter((step) => typeof step === "string").join(".");
}

function readField(layer: Layer, value: unknown, path: FieldPath, secretPaths: readonly FieldPath[]): Field {
  const near = secretPaths.filter((secret) => startsWith(path, secret) || startsWith(secret, path));
  const field = { layer, path, isSecret: near.some((secret) => secret.length <= path.length) };
  if (isList(value))
    return { ...field, items: value.map((item, index) => readField(layer, item, [...path, index], near)) };
  if (!isRecord(value)) return { ...field, value };
  const given = Object.entries(value).filter(([, item]) => item !== undefined);
  return { ...field, fields: new Map(given.map(([key, item]) => [key, readField(layer, item, [...path, key], near)])) };
}

function valueAt({ fields }: Field, key: string): unknown {
  return fields?.get(key)?.value;
}

/** Normalises a key, since the same thing may be spelt in several ways. */
function identity(topic: string, key: string): string {
  if (topic === "contract.kubeletFlags") return key.replace(/^--/, "").replaceAll("_", "-");
  if (topic === "sysctls") return key.replaceAll("/", ".");
  return topic === "units.dropIns" ? dropInName(key) : key;
}

/** Which of the lower layer's fields to drop, and which the upper layer must not override. */
function overrideRules(lower: Field, upper: Field): { drop: string[]; keep: string[] } {
  if (topicOf(upper) === "files") {
    const hasNewContent =
      valueAt(upper, "content") !== undefined || (valueAt(upper, "source") ?? undefined) !== undefined;
    // It takes a null, and new content, to make a secret file public.
    const isStillSecret = valueAt(lower, "secret") === true && !(hasNewContent && valueAt(upper, "secret") === null);
    return { drop: hasNewContent ? ["content", "source"] : [], keep: isStillSecret ? ["secret"] : [] };
  }
  const [below, above] = [lower, upper].map((field) => valueAt(field, "kind"));
  const isOtherKind =
    typeof below === "string" && typeof above === "string" && below.toLowerCase() !== above.toLowerCase();
  return { drop: topicOf(upper) === "provisioner" && isOtherKind ? [...(lower.fields?.keys() ?? [])] : [], keep: [] };
}

/** A name in `omittedKubeletFlags` takes out a lower layer's flag, as the `null` that it stands for does. */
function withoutOmittedFlags(flags: Field, upperContract: Field): Field {
  const flagOf = (name: unknown): string => identity("contract.kubeletFlags", String(name));
  const omitted = upperContract.fields?.get("omittedKubeletFlags")?.items?.map(({ value }) => flagOf(value)) ?? [];
  if (!flags.fields) return flags;
  return { ...flags, fields: new Map([...flags.fields].filter(([key]) => !omitted.includes(flagOf(key)))) };
}

function mergeFields(lower: Field, upper: Field): Map<string, Field> {
  const { drop, keep } = overrideRules(lower, upper);
  const merged = new Map([...(lower.fields ?? [])].filter(([key]) => !drop.includes(key)));
  const flags = topicOf(upper) === "contract" && merged.get("kubeletFlags");
  if (flags) merged.set("kubeletFlags", withoutOmittedFlags(flags, upper));
  const spelling = new Map([...merged.keys()].map((key) => [identity(topicOf(upper), key), key]));
  for (const [key, field] of upper.fields ?? []) {
    if (keep.includes(key)) continue;
    const earlier = spelling.get(identity(topicOf(upper), key)) ?? key;
    const below = merged.get(earlier);
    if (earlier !== key) merged.delete(earlier);
    if (below && field.value === null && OWN_NULLS.test(topicOf(field))) merged.delete(key);
    else merged.set(key, merge(below, field));
  }
  return merged;
}

/** A file or a drop-in whose content is taken out is gone. */
function takesOut(item: Field): boolean {
  return topicOf(item) !== "units" && valueAt(item, "content") === null && (valueAt(item, "source") ?? null) === null;
}

/** Two items with one key in the same layer stay two, for the compiler to refuse. */
function mergeItems(lower: readonly Field[], upper: readonly Field[], topic: string): Field[] {
  const key = KEYS[topic];
  const keyOf = (item: Field): string | undefined => {
    const value = key && valueAt(item, key);
    return typeof value === "string" ? identity(topic, value) : undefined;
  };
  const places = new Map(lower.map((item, index) => [keyOf(item), index]));
  places.delete(undefined);
  const merged: (Field | undefined)[] = [...lower];
  for (const item of upper) {
    const place = places.get(keyOf(item)) ?? merged.length;
    places.delete(keyOf(item));
    merged[place] = merged[place] && takesOut(item) ? undefined : merge(merged[place], item);
  }
  return merged.flatMap((item) => item ?? []);
}

/** Drop-ins may be a map in one layer and a list in another. */
function itemsOf(field: Field): readonly Field[] | undefined {
  if (topicOf(field) !== "units.dropIns" || !field.fields) return field.items;
  return Array.from(field.fields, ([name, content]) => {
    const fields = new Map([
      ["name", { ...content, value: name, isSecret: false }],
      ["content", content],
    ]);
    return { ...field, isSecret: false, fields };
  });
}

function merge(lower: Field | undefined, upper: Field): Field {
  if (!lower || !(upper.fields ?? upper.items)) return upper;
  if (lower.value === UNKNOWN) return lower;
  const merged = { layer: upper.layer, path: upper.path, isSecret: false };
  if (lower.fields && upper.fields) return { ...merged, fields: mergeFields(lower, upper) };
  const [below, above] = [itemsOf(lower), itemsOf(upper)];
  // An item with no content only amends a lower item, and cannot be merged while its key is unknown.
  const amendsUnknownItem = (item: Field): boolean =>
    valueAt(item, KEYS[topicOf(item)] ?? "") === UNKNOWN && !valueAt(item, "content") && !valueAt(item, "source");
  if (below?.length && above?.some(amendsUnknownItem)) return { ...merged, value: UNKNOWN };
  return below && above ? { ...merged, items: mergeItems(below, above, topicOf(upper)) } : upper;
}

function childrenOf(field: Field): [string | number, Field][] {
  if (field.items) return [...field.items.entries()];
  const keepsNull = (child: Field): boolean => KEEPS_NULL.test(topicOf(child)) || OWN_NULLS.test(topicOf(child));
  return [...(field.fields ?? [])].filter(([, child]) => child.value !== null || keepsNull(child));
}

function valueOf(field: Field): unknown {
  const children = childrenOf(field).map(([key, child]) => [key, valueOf(child)] as const);
  if (field.items) return children.map(([, value]) => value);
  return field.fields ? Object.fromEntries(children) : field.value;
}

function secretsOf(field: Field, path: FieldPath): FieldPath[] {
  return field.isSecret ? [path] : childrenOf(field).flatMap(([key, child]) => secretsOf(child, [...path, key]));
}

function mentionedIn(field: Field | undefined, [step, ...rest]: FieldPath): boolean {
  if (!field || step === undefined) return field !== undefined;
  return mentionedIn(typeof step === "number" ? field.items?.[step] : field.fields?.get(step), rest);
}

function locateIn<Found extends Problem>(field: Field, [step, ...rest]: FieldPath, problem: Found): Found {
  const isStep = (key: string | number): boolean =>
    identity(topicOf(field), String(key)) === identity(topicOf(field), String(step));
  const child = step === undefined ? undefined : childrenOf(field).find(([key]) => isStep(key));
  if (child) return locateIn(child[1], rest, problem);
  const own = { ...problem, path: step === undefined ? field.path : [...field.path, step, ...rest] };
  return field.layer.locate?.(own) ?? own;
}

/** Layers, weakest first, as one. Maps merge by key, files by path and units by name, and other lists add up. */
export function mergeLayers(layers: readonly Layer[]): MergedLayers {
  const root = layers
    .map((layer) => readField(layer, layer.value, [], layer.secretPaths))
    .reduce((lower, upper) => merge(lower, upper));
  return {
    value: valueOf(root),
    secretPaths: secretsOf(root, []),
    locate: (problem) => locateIn(root, problem.path, problem),
    mentions: (path) => mentionedIn(root, path),
  };
}
