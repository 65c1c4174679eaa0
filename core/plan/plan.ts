// A plan: what the applier is given. docs/formats.md describes its stream.

/** Copy `count` lines of the old file, from line `start` (counted from 0), and then add `text`. */
export interface DeltaStep {
  readonly start: number;
  readonly count: number;
  readonly text: Buffer;
}

/** A `secret-file` is hidden wherever it is shown. A `stock-file` is left alone on a custom image. */
export const FILE_KINDS = ["file", "secret-file", "stock-file"] as const;

export interface PlanFile {
  readonly path: string;
  /** Four octal digits. */
  readonly mode: string;
  /** Whether nobody chose the mode, so that the applier says so if it is wider than the old file's. */
  readonly hasDefaultMode?: boolean;
  /** `user` or `user:group`. Without it, a new file is root's and a replaced one keeps its owner. */
  readonly owner?: string;
  readonly kind: (typeof FILE_KINDS)[number];
  readonly content: Buffer;
  /** The digest that the target must have first. */
  readonly before?: string;
}

export interface DeltaFile extends Omit<PlanFile, "content"> {
  readonly steps: readonly DeltaStep[];
  /** The digest of the result. */
  readonly digest: string;
}

export type StreamFile = PlanFile | DeltaFile;

/** The files of one hotfix, and the nodes that it fits. The node takes the first section that does. */
export interface Section<File extends StreamFile = StreamFile> {
  readonly distros: readonly string[];
  /** The image's `YYYYMM.DD`; without one, any image fits. */
  readonly base?: string;
  /** The hotfix's patch number; only an image below it fits. */
  readonly patch?: string;
  /** The digest of a hosted stream, which the node downloads instead of `files`. */
  readonly digest?: string;
  readonly files: readonly File[];
}

/** Where a node gets a hosted hotfix from. */
export interface Download {
  /** The channel's folder. */
  readonly url: string;
  /** With its `?`. It may be a signature. */
  readonly query?: string;
  readonly proxy?: string;
  readonly noProxy: readonly string[];
  readonly timeoutSeconds: number;
  /** Whether the channel's index decides, rather than the plan's own sections. */
  readonly follow: boolean;
}

export interface HotfixOptions {
  /** Counts only when the node does not report its own. */
  readonly imageVersion?: string;
  readonly customImage: boolean;
  readonly required: boolean;
  readonly download?: Download;
}

/**
 * `enable` also starts a unit, and `disable` and `mask` stop it. `enable-in-background` is for kubelet, which may
 * be installed later: nothing waits for its start, and under a root folder it is left alone.
 */
export const UNIT_STATES = ["enable", "enable-in-background", "disable", "mask", "unmask"] as const;

export interface PlanUnit {
  readonly name: string;
  readonly state: (typeof UNIT_STATES)[number];
}

/**
 * In the order in which they run. `setup` is a script of ours and `run` a user's. `try-restart` and `reload`
 * start no unit that is stopped.
 */
export const ACTION_KINDS = ["drain", "setup", "run", "restart", "try-restart", "reload", "reboot"] as const;

/** Something that runs after a change, and runs again after a rollback. */
export interface Action {
  readonly kind: (typeof ACTION_KINDS)[number];
  /** The unit, or else what the action is called in a report. */
  readonly subject: string;
  readonly script?: string;
  /** Whether a script that fails only warns. */
  readonly isOptional?: boolean;
  /** Whether a `setup` script is to print nothing, because one of its files is secret. */
  readonly isQuiet?: boolean;
  /** The files whose change triggers the action. If absent, a change to any file does. */
  readonly paths?: readonly string[];
}

/** A missing service is refused, and a missing kubelet is a warning. */
export type Requirement =
  { readonly kind: "service"; readonly unit: string } | { readonly kind: "kubelet"; readonly paths: readonly string[] };

/** What provisions the node once its files are in place. */
export interface Controller {
  readonly unit: string;
  /** Whether the image's launcher script, if it has one, starts it instead of the unit. */
  readonly viaLauncher: boolean;
}

export interface HealthCheck {
  readonly command: string;
  readonly timeoutSeconds: number;
}

/** Whose files these are in the node's ledger. Without an owner nothing is recorded, or given back. */
export interface Owner {
  readonly id: string;
  /** For people. Two resources in different backends may have the same. `instance` selects the first boot's ledger. */
  readonly name: string;
  /** The names under which a ledger of version 1, which has no ids, may hold this owner's files. */
  readonly formerNames: readonly string[];
  /** Whether this is its last plan, which also leaves its units as they were found. */
  readonly isLeaving?: boolean;
}

/** A pool's rollout takes over what an instance's first boot has recorded. Its name gives it the same ledger. */
export const ROLLOUT_OWNER: Owner = { id: "rollout", name: "instance", formerNames: ["boot", "boot-hotfix"] };

/** Keeps a change's journal open until it is confirmed. */
export interface Hold {
  /** Letters, digits and `-`. */
  readonly id: string;
  /** How long the node waits before it rolls itself back, counted anew after a reboot. */
  readonly seconds: number;
}

export interface Plan<File extends StreamFile = StreamFile> {
  readonly files: readonly File[];
  readonly units: readonly PlanUnit[];
  readonly actions: readonly Action[];
  readonly requirements: readonly Requirement[];
  readonly sections: readonly Section[];
  readonly hotfix?: HotfixOptions;
  readonly controller?: Controller;
  readonly healthCheck?: HealthCheck;
  readonly owner?: Owner;
  /** How long to wait for another applier. */
  readonly lockTimeoutSeconds?: number;
  /** The text of the unit that rolls an open transaction back at boot. */
  readonly recoveryUnit?: string;
  readonly hold?: Hold;
  /** A script that a first boot ends with, to tell the cluster what the node has. */
  readonly announce?: string;
  /** What a first boot notes of the parts that no later change can bring: a `name=digest` for each, with spaces between. */
  readonly bootedWith?: string;
}

export type OwnedPlan = Plan & { readonly owner: Owner };

export const EMPTY_PLAN: Plan<never> = { files: [], units: [], actions: [], requirements: [], sections: [] };

export function unitsOf({ units }: Plan, state: PlanUnit["state"]): string[] {
  return units.filter((unit) => unit.state === state).map(({ name }) => name);
}

export function requiredServicesOf({ requirements }: Plan): string[] {
  return requirements.flatMap((requirement) => (requirement.kind === "service" ? requirement.unit : []));
}

export function allFiles({ files, sections }: Plan): StreamFile[] {
  return [...files, ...sections.flatMap((section) => section.files)];
}

export function textFile(path: string, mode: string, text: string): PlanFile {
  return { path, mode, kind: "file", content: Buffer.from(text) };
}

export function deltaAsText({ steps }: DeltaFile): string {
  const kept = (start: number, count: number): string =>
    count > 0 ? `[lines ${start + 1} to ${start + count} of the image's file]\n` : "";
  return steps.map(({ start, count, text }) => kept(start, count) + text.toString()).join("");
}
