// What a step from one state to another does to a running node. The applier's rules for units and actions are the
// same, and a property test holds the two together.
import { posix } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { isMarked, showMarks } from "../basics/marks";
import { keysOf } from "../basics/tree";
import { counted, inWords } from "../basics/words";
import { changedParts } from "../compile/first-boot";
import { setupDoes } from "../compile/setups";
import { changedFiles, EMPTY_NODE, hasSameHotfix, withLeavingActions } from "../node/state";
import type { NodeState } from "../node/state";
import { mergeActions } from "../plan/actions";
import type { PlanUnit } from "../plan/plan";
import { templateOf } from "../spec/units";

/** In the order in which they are told: what is done, and what may be. A `setup` is named by its own words. */
const VERBS = {
  unknown: ["makes changes that cannot be worked out before the update", "make other changes"],
  change: ["changes", "change"],
  hotfix: ["applies", "apply"],
  "remove-hotfix": ["takes the hotfix out", "take the hotfix out"],
  setup: ["", ""],
  relabel: ["updates the Node's", "update the Node's"],
  stop: ["stops", "stop"],
  start: ["starts", "start"],
  unmask: ["unmasks", "unmask"],
  restore: ["restores the earlier state of", "restore the earlier state of"],
  run: ["runs", "run"],
  restart: ["restarts", "restart"],
  reload: ["reloads", "reload"],
  reboot: ["reboots", "reboot"],
  join: ["joins the cluster", "join the cluster"],
  rejoin: ["resets the agent to join again", "reset the agent to join again"],
  reimage: ["reimages the OS disk", "reimage the OS disk"],
  drain: ["drains each Node first", "may drain each Node first"],
} as const;

export type EffectKind = keyof typeof VERBS;

const KINDS = keysOf(VERBS);

const effectSchema = z.object({
  kind: z.literal(KINDS),
  /** A path, a unit or a script, and never a secret. It is empty where the verb says it all. */
  subject: z.string(),
  /** Otherwise it depends on a value that is not known yet, or on what the node turns out to have. */
  isCertain: z.boolean(),
});

/** The notes say what will not happen, although it might be expected. */
export const impactSchema = z.object({ effects: z.array(effectSchema), notes: z.array(z.string()) });

export type Effect = z.output<typeof effectSchema>;
export type Impact = z.output<typeof impactSchema>;

export interface Situation {
  /** Whether the cluster can be asked to drain and label the Node. */
  readonly hasCluster: boolean;
  /** Whether a folder stands for the node's `/`. */
  readonly isFolder?: boolean;
  /** Set when the node may have any part of the earlier state, or none: it is new, or an update did not finish. */
  readonly isUnsure?: boolean;
  /** The paths and units that a refresh has found to differ. */
  readonly drifted?: readonly string[];
  /** What has changed, and only a first boot can bring. */
  readonly missed?: readonly string[];
  /** What happens besides the change in place: a join, or a reimage. */
  readonly further?: readonly Effect[];
}

const NAMES_SHOWN = 3;
const GENTLE: readonly EffectKind[] = ["change", "hotfix", "remove-hotfix", "setup", "relabel", "drain"];
const STARTING: readonly EffectKind[] = ["start", "restart", "restore"];
const UNIT_FILE = /\/systemd\/(?:.*\/)?system\/([^/]+\.(?:service|socket|timer|path))$/;
const UNIT_EFFECTS = {
  enable: "start",
  "enable-in-background": "start",
  disable: "stop",
  mask: "stop",
  unmask: "unmask",
} as const;

export function effect(kind: EffectKind, isCertain: boolean, subject: string = ""): Effect {
  return { kind, subject, isCertain };
}

function fileEffects(before: NodeState, after: NodeState, { isUnsure, drifted = [] }: Situation): Effect[] {
  const all = [...after.files, ...before.files];
  const changed = isUnsure ? new Map(all.map(({ path }) => [path, false])) : changedFiles(before.files, after.files);
  for (const { path, mode, owner, content } of after.files)
    if ([mode, owner, content].some(isMarked) && changed.has(path)) changed.set(path, false);
  for (const path of drifted) if (path.startsWith("/") && !changed.has(path)) changed.set(path, true);
  return Array.from(changed, ([path, isCertain]) => effect("change", isCertain, path));
}

/** An instance that follows a channel asks it again at every update. */
function hotfixEffects(before: NodeState, after: NodeState, { isUnsure }: Situation): Effect[] {
  const { sections = [], download } = after.hotfix ?? {};
  const isCertain = !isUnsure && !hasSameHotfix(before, after);
  if (download?.follow) return [effect("hotfix", false, "the channel's current hotfix")];
  if (!isCertain && !isUnsure) return [];
  const [section] = sections;
  if (section)
    return [
      effect("hotfix", isCertain, section.patch ? `hotfix ${section.base ?? ""}.${section.patch}` : "the hotfix"),
    ];
  return before.hotfix ? [effect("remove-hotfix", isCertain)] : [];
}

/** The changes of state, each of which makes or removes links. */
function unitEffects(before: NodeState, after: NodeState, { isUnsure, drifted = [] }: Situation): Effect[] {
  const has = ({ units }: NodeState, unit: PlanUnit): boolean => units.some((each) => isDeepStrictEqual(each, unit));
  const newly = after.units.filter((unit) => isUnsure || drifted.includes(unit.name) || !has(before, unit));
  const isDecided = (name: string): boolean =>
    after.units.some((unit) => unit.name === name && unit.state !== "unmask");
  const left = before.units.filter((unit) => !has(after, unit) && !isDecided(unit.name));
  const isCertain = !isUnsure;
  const hasLostState = ({ name }: PlanUnit): boolean =>
    before.units.some((unit) => unit.name === name && !has(after, unit));
  return [
    ...after.units
      .filter((unit) => newly.includes(unit) || (unit.state !== "unmask" && hasLostState(unit)))
      .map((unit) => effect(UNIT_EFFECTS[unit.state], isCertain && newly.includes(unit), unit.name)),
    ...left.map(({ name }) => effect("restore", isCertain, name)),
  ];
}

/**
 * A unit whose file leaves is stopped. An enabled one that is not running, such as a oneshot, is started when its file
 * or its template changes, also by a hotfix.
 */
function unitFileEffects(
  changes: readonly Effect[],
  hotfixed: readonly string[],
  { files, units }: NodeState,
): Effect[] {
  const staying = new Set(files.map(({ path }) => path));
  const enabled = units.filter(({ state }) => UNIT_EFFECTS[state] === "start").map(({ name }) => name);
  const names = new Set([...changes.map(({ subject }) => subject), ...hotfixed].map((path) => posix.basename(path)));
  return [
    ...changes.flatMap(({ subject: path, isCertain }) => {
      const leaving = staying.has(path) ? undefined : UNIT_FILE.exec(path)?.[1];
      return leaving ? effect("stop", isCertain && !enabled.includes(leaving), leaving) : [];
    }),
    ...enabled
      .filter((name) => names.has(name) || names.has(templateOf(name)))
      .map((name) => effect("start", false, name)),
  ];
}

/** systemd starts no socket while its service runs, so that is restarted. Only the node knows which service it is. */
function socketEffects(effects: readonly Effect[]): Effect[] {
  return effects
    .filter(({ kind, subject }) => STARTING.includes(kind) && subject.endsWith(".socket"))
    .map(({ subject }) => effect("restart", false, `${subject}'s service`));
}

/** `changes` has the files that change, and `others` whatever else changes one. */
function actionEffects(
  before: NodeState,
  after: NodeState,
  changes: Effect[],
  others: Effect[],
  { isUnsure }: Situation,
): Effect[] {
  const byPath = new Map(changes.map((change) => [change.subject, change]));
  return mergeActions(withLeavingActions(after, before).actions).flatMap(({ kind, subject, paths }) => {
    const causes = paths?.flatMap((path) => byPath.get(path) ?? []) ?? [...changes, ...others];
    if (causes.length === 0 && !isUnsure) return [];
    const isCertain = causes.some((cause) => cause.isCertain);
    const hasSubject = kind !== "drain" && kind !== "reboot";
    return effect(kind === "try-restart" ? "restart" : kind, isCertain, hasSubject ? subject : "");
  });
}

function labelEffects(
  { registration: was }: NodeState,
  { registration: is }: NodeState,
  { isUnsure }: Situation,
): Effect[] {
  return (["labels", "taints"] as const).flatMap((part) => {
    const differs = was !== undefined && is !== undefined && !isDeepStrictEqual(was[part], is[part]);
    const isPossible = isUnsure === true && was !== undefined && is !== undefined;
    return differs || isPossible ? effect("relabel", differs && !isMarked(JSON.stringify(is[part])), part) : [];
  });
}

function inPlace(before: NodeState, after: NodeState, situation: Situation): Effect[] {
  const changes = fileEffects(before, after, situation);
  const hotfix = hotfixEffects(before, after, situation);
  const sections = hotfix.length > 0 ? [before, after].flatMap((node) => node.hotfix?.sections ?? []) : [];
  const hotfixed = sections.flatMap(({ files }) => files.map(({ path }) => path));
  const others = [...hotfix, ...unitEffects(before, after, situation)];
  const actions = actionEffects(before, after, changes, others, situation);
  // A restart also starts a unit that is to be enabled.
  const isImplied = ({ kind, subject }: Effect): boolean =>
    kind === "start" && actions.some((action) => action.kind === "restart" && action.subject === subject);
  const byUnitFiles = unitFileEffects(changes, hotfixed, after).filter((each) => !isImplied(each));
  const effects = [...changes, ...others, ...byUnitFiles, ...actions];
  return [...effects, ...socketEffects(effects), ...labelEffects(before, after, situation)];
}

/** A file or a unit whose name is not known could be any, such as an instance that restarts with its template. */
function hasKnownNames({ files, units }: NodeState): boolean {
  return !files.some(({ path }) => isMarked(path)) && !units.some(({ name }) => isMarked(name));
}

const ANYTHING: readonly Effect[] = [
  effect("unknown", true),
  effect("restart", false, "any unit"),
  effect("reboot", false),
  effect("drain", false),
];

/** `after` is absent when too little of it is known. Whatever is not known counts as the worst case. */
export function impactOf(before: NodeState | undefined, after: NodeState | undefined, situation: Situation): Impact {
  const { hasCluster, isFolder, missed = [], further = [] } = situation;
  const all = [
    ...(after && hasKnownNames(after) ? inPlace(before ?? EMPTY_NODE, after, situation) : ANYTHING),
    ...further,
    ...further.flatMap(({ kind, isCertain }) => (kind === "join" ? [] : effect("drain", isCertain))),
  ];
  const subjectsOf = (kind: EffectKind): string[] => all.flatMap((each) => (each.kind === kind ? each.subject : []));
  const needsCluster = (kind: EffectKind): boolean => kind === "drain" || kind === "relabel";
  const effects = all.filter(({ kind }) => (hasCluster || !needsCluster(kind)) && !(isFolder && kind === "reboot"));
  const disrupts = all.some(({ kind }) => !GENTLE.includes(kind));
  const drains = subjectsOf("drain").length > 0;
  const unlabelled = hasCluster ? [] : all.flatMap(({ kind, subject }) => (kind === "relabel" ? subject : []));
  const notes = [
    !disrupts && "no restart",
    !(drains && hasCluster) && (drains ? "no drain, because cluster is not set" : "no drain"),
    !situation.isUnsure &&
      unlabelled.length > 0 &&
      `without cluster, a Node that has joined keeps its ${inWords(unlabelled)}`,
    missed.length > 0 && `running nodes will not get the changed ${inWords(missed, NAMES_SHOWN)}`,
    isFolder &&
      (disrupts || subjectsOf("setup").length > 0) &&
      "under a root folder no unit or script runs, and nothing reboots",
  ];
  return { effects, notes: notes.filter((note) => typeof note === "string") };
}

/** What has changed that only a first boot can bring, by its name in the spec, each with whether that is certain. */
export function changedAtFirstBoot(before: NodeState, after: NodeState): Map<string, boolean> {
  const [was, is] = [before, after].map(({ firstBoot }) => firstBoot ?? { parts: {}, fields: {} });
  if (!was || !is) return new Map();
  const fields = Object.keys(was.fields).length > 0 ? changedParts(was.fields, is.fields) : [];
  const names = changedParts(was.parts, is.parts).flatMap((part) =>
    part === "provisioner" && fields.length > 0 ? fields : part,
  );
  return new Map(names.map((name) => [name, !isMarked(is.fields[name] ?? is.parts[name])]));
}

function phrasesOf(effects: readonly Effect[], kind: EffectKind, isCertain: boolean): string[] {
  const ofKind = effects.filter((each) => each.kind === kind);
  const certain = new Set(ofKind.filter((each) => each.isCertain).map(({ subject }) => subject));
  const possible = new Set(ofKind.map(({ subject }) => subject).filter((subject) => !certain.has(subject)));
  const subjects = [...(isCertain ? certain : possible)];
  if (subjects.length === 0) return [];
  if (kind === "setup") return isCertain ? subjects.map(setupDoes) : subjects;
  const named =
    kind === "change" && subjects.length > 1
      ? counted(subjects.length, "file")
      : inWords(subjects.filter(Boolean), NAMES_SHOWN);
  return [`${VERBS[kind][isCertain ? 0 : 1]} ${named}`.trim()];
}

/** `where` is such as "on 20 hosts, 5 at a time". */
export function formatImpact({ effects, notes }: Impact, where: string): string {
  const kinds = KINDS.filter((kind) => kind !== "drain");
  const [certain = "", possible] = [true, false].map((isCertain) =>
    inWords(kinds.flatMap((kind) => phrasesOf(effects, kind, isCertain))),
  );
  const clauses = [certain, possible && `may ${possible}`].filter(Boolean).join(", and ") || "changes no file";
  const [drain] = [true, false].flatMap((isCertain) => phrasesOf(effects, "drain", isCertain));
  return showMarks([`${clauses} ${where}`, ...(drain ? [drain] : []), ...notes].join("; "));
}
