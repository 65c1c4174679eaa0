// Brings labels and taints to a Node that has joined. An annotation lists the ones that we set, and no other is changed.
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { parseJson } from "../core/basics/formats";
import { sortKeys } from "../core/basics/tree";
import { splitTaint } from "../core/spec/labels";
import { annotationOf, ANNOTATIONS } from "./node";
import type { Node } from "./api";
import type { NodePatch } from "./node";

interface LabelsAndTaints {
  readonly labels: Readonly<Record<string, string>>;
  /** Each as `key=value:Effect` or `key:Effect`. */
  readonly taints: readonly string[];
}

interface LabelChange {
  /** Absent when the Node is up to date. */
  readonly patch?: NodePatch;
  /** Each label and taint that is left as someone else wants it, with the reason. */
  readonly skipped: readonly string[];
}

type Taint = NonNullable<NonNullable<Node["spec"]>["taints"]>[number];

const recordSchema = z.object({
  version: z.literal(1),
  labels: z.record(z.string(), z.string()),
  taints: z.array(z.string()),
});

function textOf({ key, value, effect }: Taint): string {
  return value ? `${key}=${value}:${effect}` : `${key}:${effect}`;
}

function taintOf(text: string): Taint {
  const { value, ...rest } = splitTaint(text);
  return value ? { ...rest, value } : rest;
}

function isSameSlot(a: Taint, b: Taint): boolean {
  return a.key === b.key && a.effect === b.effect;
}

function formatRecord({ labels, taints }: LabelsAndTaints): string {
  return JSON.stringify({ version: 1, labels: sortKeys(labels), taints });
}

function readRecord(node: Node): LabelsAndTaints | undefined {
  const text = annotationOf(node, "managed");
  const record = recordSchema.safeParse(parseJson(text ?? "")).data;
  if (record || text === undefined) return record;
  throw new Error(
    `The Node's annotation ${ANNOTATIONS.managed} is damaged, or from a newer pulumi-aks-bootstrap. Upgrade the package, or remove the annotation.`,
  );
}

/** The given labels and taints that the Node has already. */
export function presentOn(node: Node, { labels, taints }: LabelsAndTaints): LabelsAndTaints {
  return {
    labels: Object.fromEntries(Object.entries(labels).filter(([key, value]) => node.metadata?.labels?.[key] === value)),
    taints: taints.filter((taint) => node.spec?.taints?.map(textOf).includes(taint)),
  };
}

function asRegistered(node: Node, registered: LabelsAndTaints): LabelsAndTaints {
  return { labels: presentOn(node, registered).labels, taints: registered.taints };
}

function planLabels(
  live: ReadonlyMap<string, string>,
  ours: LabelsAndTaints["labels"],
  wanted: LabelsAndTaints["labels"],
): { changes: Record<string, string | null>; kept: Record<string, string>; skipped: string[] } {
  const isOurs = ([key]: [string, string]): boolean => Object.hasOwn(ours, key) || !live.has(key);
  const differs = ([key, value]: [string, string]): boolean => live.get(key) !== value;
  const kept = Object.entries(wanted).filter(isOurs);
  const leaving = Object.entries(ours).filter((label) => !Object.hasOwn(wanted, label[0]) && !differs(label));
  const changes = [...kept.filter(differs), ...leaving.map(([key]) => [key, null] as const)];
  return {
    changes: Object.fromEntries<string | null>(changes),
    kept: Object.fromEntries(kept),
    skipped: Object.entries(wanted)
      .filter((label) => !isOurs(label) && differs(label))
      .map(([key]) => `the label ${key}: someone else has given it another value`),
  };
}

/** A taint that someone has taken off is not put back: it may be a startup taint, whose return would evict every pod. */
function planTaints(
  live: readonly Taint[],
  ours: readonly string[],
  wanted: readonly string[],
): { taints: Taint[]; kept: string[]; skipped: string[] } {
  const staying = live.filter((taint) => !ours.includes(textOf(taint)) || wanted.includes(textOf(taint)));
  const holder = (text: string): Taint | undefined => staying.find((taint) => isSameSlot(taint, splitTaint(text)));
  const added = wanted.filter((text) => !ours.includes(text) && !holder(text));
  const taints = [...staying, ...added.map(taintOf)];
  return {
    taints,
    kept: wanted.filter((text) => ours.includes(text) || added.includes(text)),
    skipped: wanted
      .filter((text) => !taints.map(textOf).includes(text))
      .map((text) => `the taint ${text}: someone else has ${holder(text) ? "given it another value" : "taken it off"}`),
  };
}

/** Adds the `managed` annotation if the Node lacks it, with the labels and taints that kubelet `registered` for us. */
export function adoptionPatch(node: Node, registered: LabelsAndTaints): NodePatch | undefined {
  if (readRecord(node)) return undefined;
  return { annotations: { [ANNOTATIONS.managed]: formatRecord(asRegistered(node, registered)) } };
}

/** A Node without the `managed` annotation has only just registered, with `wanted`. */
export function planLabelChange(node: Node, wanted: LabelsAndTaints): LabelChange {
  const ours = readRecord(node) ?? asRegistered(node, wanted);
  const liveTaints = node.spec?.taints ?? [];
  const labels = planLabels(new Map(Object.entries(node.metadata?.labels ?? {})), ours.labels, wanted.labels);
  const { taints, ...rest } = planTaints(liveTaints, ours.taints, wanted.taints);
  const text = formatRecord({ labels: labels.kept, taints: rest.kept });
  const isCurrent =
    text === annotationOf(node, "managed") &&
    Object.keys(labels.changes).length === 0 &&
    isDeepStrictEqual(taints, liveTaints);
  const patch = { labels: labels.changes, annotations: { [ANNOTATIONS.managed]: text }, spec: { taints } };
  return { patch: isCurrent ? undefined : patch, skipped: [...labels.skipped, ...rest.skipped] };
}
