// Helpers for input that has not been validated yet.
import { compareText } from "./bytes";
import type { FieldPath } from "./problems";

export function isRecord(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  // Compared by shape, since a test runner may make objects in another realm.
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

export function isList(value: unknown): value is readonly unknown[] {
  return Array.isArray(value);
}

/** Copies a tree, passing each value, containers first, through `change`. Undefined fields are dropped. */
export function mapTree(
  tree: unknown,
  change: (value: unknown, path: FieldPath) => unknown,
  path: FieldPath = [],
): unknown {
  const value = change(tree, path);
  if (isList(value)) return value.map((item, index) => mapTree(item, change, [...path, index]));
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).map(([key, item]) => [key, mapTree(item, change, [...path, key])] as const);
  return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
}

export function keysOf<Key extends string>(table: Readonly<Record<Key, unknown>>): Key[] {
  return Object.keys(table).filter((key): key is Key => key in table);
}

export function sortKeys<T>(record: Readonly<Record<string, T>>): Record<string, T> {
  return Object.fromEntries(Object.entries(record).sort(([a], [b]) => compareText(a, b)));
}

export function withoutNulls<T>(record: Readonly<Record<string, T | null>>): Record<string, T> {
  return Object.fromEntries(Object.entries(record).flatMap(([key, value]) => (value === null ? [] : [[key, value]])));
}

/** The value at `path`, if there is one. */
export function fieldAt(tree: unknown, ...path: FieldPath): unknown {
  return path.reduce<unknown>((value, step) => {
    if (isRecord(value)) return value[step];
    return isList(value) && typeof step === "number" ? value[step] : undefined;
  }, tree);
}

/** Objects merge key by key; anything else in `over` replaces what is in `base`. */
export function mergeDeep(base: unknown, over: unknown): unknown {
  if (!isRecord(base) || !isRecord(over)) return over === undefined ? base : over;
  const keys = new Set([...Object.keys(base), ...Object.keys(over)]);
  return Object.fromEntries([...keys].map((key) => [key, mergeDeep(base[key], over[key])]));
}
