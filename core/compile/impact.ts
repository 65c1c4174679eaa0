// What going from one plan to another does to a running node, in words. applier/actions.sh has the same rules.
import { isDeepStrictEqual } from "node:util";
import { showMarks } from "../basics/marks";
import { counted } from "../basics/words";
import { actionsOnLeaving, mergeActions } from "../plan/actions";
import { unitsOf } from "../plan/plan";
import type { Action, Plan, PlanUnit, StreamFile } from "../plan/plan";
import { digestOf, encodeOwner } from "../plan/stream";
import { registrationOf } from "./identity";

/** It holds paths and the names of units, and never a secret. */
export interface Impact {
  /** Such as "changes 2 files and restarts chrony.service". */
  readonly effects: string;
  /** Such as "no drain". */
  readonly notes: readonly string[];
}

export interface Situation {
  /** Whether the cluster can be asked to drain and label the Node. */
  readonly hasCluster: boolean;
  /** Whether a folder stands for the node's `/`. */
  readonly isFolder?: boolean;
  /** Set when nobody knows what the node has, so that any file may change. */
  readonly isUnknown?: boolean;
  /** The paths and units that a refresh has found to differ. */
  readonly drifted?: readonly string[];
  /** What has changed, and only a first boot can bring. */
  readonly missed?: readonly string[];
  /** What happens besides the plan, such as "joins the cluster". */
  readonly further?: { readonly effect: string; readonly drains: boolean };
}

const NAMES_SHOWN = 3;

function inWords(items: readonly string[]): string {
  return new Intl.ListFormat("en-GB").format(items);
}

function naming(verb: string, names: readonly string[]): string[] {
  const all = [...new Set(names)];
  const shown = all.length > NAMES_SHOWN + 1 ? [...all.slice(0, NAMES_SHOWN), `${all.length - NAMES_SHOWN} more`] : all;
  return all.length > 0 ? [`${verb} ${inWords(shown)}`] : [];
}

function changedPaths(before: readonly StreamFile[], after: readonly StreamFile[]): string[] {
  const statesOf = (files: readonly StreamFile[]): Map<string, string> =>
    new Map(files.map((file) => [[file.path, file.mode, encodeOwner(file), digestOf(file)].join("\t"), file.path]));
  const [was, is] = [statesOf(before), statesOf(after)];
  return [...new Set([...was, ...is].flatMap(([state, path]) => (was.has(state) && is.has(state) ? [] : path)))];
}

function hotfixFiles({ sections }: Plan): StreamFile[] {
  return sections.flatMap(({ files }) => files);
}

function hotfixEffects(before: Plan, after: Plan, paths: readonly string[]): string[] {
  const [was, is] = [before, after].map(({ sections }) => sections.map(({ base, patch }) => [base, patch]));
  if (paths.length === 0 && isDeepStrictEqual(was, is)) return [];
  const [{ base, patch } = {}] = after.sections;
  if (after.sections.length === 0) return ["takes the hotfix out"];
  return [patch ? `applies hotfix ${base ?? ""}.${patch}` : "applies the hotfix"];
}

function fileEffects(paths: readonly string[], { isUnknown }: Situation): string[] {
  if (paths.length === 0) return [];
  if (isUnknown) return [`changes up to ${counted(paths.length, "file")}`];
  return [`changes ${paths.length === 1 ? paths.join() : counted(paths.length, "file")}`];
}

function unitEffects(before: Plan, after: Plan, { drifted = [] }: Situation): string[] {
  const newly = (...states: PlanUnit["state"][]): string[] =>
    states.flatMap((state) =>
      unitsOf(after, state).filter((name) => drifted.includes(name) || !unitsOf(before, state).includes(name)),
    );
  const left = before.units.map(({ name }) => name).filter((name) => !after.units.some((unit) => unit.name === name));
  return [
    ...naming("starts", newly("enable", "enable-in-background")),
    ...naming("stops", newly("disable", "mask")),
    ...naming("unmasks", newly("unmask")),
    ...naming("restores the earlier state of", left),
  ];
}

function dueActions(before: Plan, after: Plan, changed: ReadonlySet<string>): Action[] {
  return mergeActions([...after.actions, ...actionsOnLeaving(before.actions, after)]).filter(
    ({ paths }) => paths?.some((path) => changed.has(path)) ?? changed.size > 0,
  );
}

function subjectsOf(actions: readonly Action[], ...kinds: Action["kind"][]): string[] {
  return actions.filter(({ kind }) => kinds.includes(kind)).map(({ subject }) => subject);
}

/** Turns the name of a setup script, such as "apply sysctls", into "applies sysctls". */
function setupEffects(due: readonly Action[]): string[] {
  const names = new Set(subjectsOf(due, "setup"));
  return Array.from(names, (name) => name.replace(/^\w+/, (verb) => `${verb.replace(/y$/, "ie")}s`));
}

/** Returns "labels" if the Node's labels change, and "taints" if its taints do. */
function changedOnNode(before: Plan, after: Plan): string[] {
  const [was, is] = [registrationOf(before), registrationOf(after)];
  return was && is ? (["labels", "taints"] as const).filter((part) => !isDeepStrictEqual(was[part], is[part])) : [];
}

/** A value that is not known yet counts as changed. */
export function impactOf(before: Plan, after: Plan, situation: Situation): Impact {
  const { hasCluster, isFolder, drifted = [], missed = [], further } = situation;
  const driftedPaths = drifted.filter((subject) => subject.startsWith("/"));
  const paths = [...new Set([...changedPaths(before.files, after.files), ...driftedPaths])];
  const hotfixPaths = changedPaths(hotfixFiles(before), hotfixFiles(after));
  const due = dueActions(before, after, new Set([...paths, ...hotfixPaths]));
  const onNode = changedOnNode(before, after);
  const disruptions = [
    ...unitEffects(before, after, situation),
    ...naming("runs", subjectsOf(due, "run")),
    ...naming("restarts", subjectsOf(due, "restart", "try-restart")),
    ...naming("reloads", subjectsOf(due, "reload")),
    ...(subjectsOf(due, "reboot").length > 0 ? ["reboots"] : []),
    ...(further ? [further.effect] : []),
  ];
  const effects = [
    ...fileEffects(paths, situation),
    ...hotfixEffects(before, after, hotfixPaths),
    ...setupEffects(due),
    ...(hasCluster ? naming("updates the Node's", onNode) : []),
    ...disruptions,
  ];
  const asksForDrain = subjectsOf(due, "drain").length > 0 || further?.drains === true;
  return {
    effects: showMarks(inWords(effects)) || "changes no file",
    notes: [
      ...(disruptions.length === 0 ? ["no restart"] : []),
      !asksForDrain ? "no drain" : hasCluster ? "drains each Node first" : "no drain, because cluster is not set",
      ...(hasCluster ? [] : naming("without cluster, a Node that has joined keeps its", onNode)),
      ...naming("running nodes will not get the changed", missed),
      ...(isFolder && due.length + disruptions.length > 0 ? ["under a root folder no unit or script runs"] : []),
    ],
  };
}

/** For a config of which too little is known to tell its files. */
export const UNKNOWN_IMPACT: Impact = { effects: "makes changes that are not known until the update", notes: [] };

/** `where` is such as "on 20 hosts, in 5 waves". */
export function formatImpact({ effects, notes }: Impact, where: string): string {
  return [`${effects} ${where}`, ...notes].join("; ");
}
