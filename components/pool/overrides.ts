import * as pulumi from "@pulumi/pulumi";
import { formatField, refuse } from "../../core/basics/problems";
import type { FieldPath } from "../../core/basics/problems";
import { isList, isRecord } from "../../core/basics/tree";

/** Overriding these would break the pool's guarantees. */
const OWNED: Readonly<Record<string, string>> = {
  vmScaleSetName: "name",
  resourceGroupName: "resourceGroupName",
  "sku.name": "vmSize",
  "sku.capacity": "capacity",
  "virtualMachineProfile.osProfile.customData": "config",
};

function isPending(value: unknown): boolean {
  return pulumi.Output.isInstance(value) || value instanceof Promise;
}

function merge(ours: unknown, theirs: unknown, path: FieldPath): unknown {
  if (ours === undefined || theirs === undefined) return ours ?? theirs;
  const argument = OWNED[formatField(path)];
  if (argument) refuse(`cannot be set here; use the pool's ${argument}`, ["scaleSet", ...path]);
  if (isPending(ours) || isPending(theirs)) return pulumi.all([ours, theirs]).apply(([a, b]) => merge(a, b, path));
  if (path.at(-1) === "extensions" && isList(ours) && isList(theirs)) return [...ours, ...theirs];
  return isRecord(ours) && isRecord(theirs) ? mergeFields(ours, theirs, path) : theirs;
}

function mergeFields(ours: object, theirs: object, path: FieldPath): Record<string, unknown> {
  const mergeAt = (key: string): unknown => merge(Reflect.get(ours, key), Reflect.get(theirs, key), [...path, key]);
  const merged = Object.keys(theirs).map((key) => [key, mergeAt(key)] as const);
  return { ...ours, ...Object.fromEntries(merged) };
}

/** Lays the user's scale-set properties over ours, through Outputs too. */
export function withOverrides<Args extends object>(ours: Args, theirs: Partial<Args> = {}): Args {
  return { ...ours, ...mergeFields(ours, theirs, []) };
}
