// A plan: what the applier is given. docs/formats.md describes its stream.
import { z } from "zod";

const texts = z.array(z.string()).readonly();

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

/** The nodes that a hotfix fits. The node takes the first section that does. */
export const sectionSchema = z.object({
  distros: texts,
  /** The image's `YYYYMM.DD`; without one, any image fits. */
  base: z.string().optional(),
  /** The hotfix's patch number; only an image below it fits. */
  patch: z.string().optional(),
  /** The digest of a hosted stream, which the node downloads instead of `files`. */
  digest: z.string().optional(),
});

export type Section<File = StreamFile> = z.output<typeof sectionSchema> & { readonly files: readonly File[] };

/** Where a node gets a hosted hotfix from. */
const downloadSchema = z.object({
  /** The channel's folder. */
  url: z.string(),
  /** With its `?`. It may be a signature. */
  query: z.string().optional(),
  proxy: z.string().optional(),
  noProxy: texts,
  timeoutSeconds: z.number(),
  /** Whether the channel's index decides, rather than the plan's own sections. */
  follow: z.boolean(),
});

export type Download = z.output<typeof downloadSchema>;

export const hotfixOptionsSchema = z.object({
  /** Counts only when the node does not report its own. */
  imageVersion: z.string().optional(),
  customImage: z.boolean(),
  required: z.boolean(),
  download: downloadSchema.optional(),
});

/**
 * `enable` also starts a unit, and `disable` and `mask` stop it. `enable-in-background` is for kubelet, which may
 * be installed later: nothing waits for its start, and under a root folder it is left alone.
 */
export const UNIT_STATES = ["enable", "enable-in-background", "disable", "mask", "unmask"] as const;

export const unitSchema = z.object({ name: z.string(), state: z.enum(UNIT_STATES) });
export type PlanUnit = z.output<typeof unitSchema>;

/**
 * In the order in which they run. `setup` is a script of ours and `run` a user's. `try-restart` and `reload`
 * start no unit that is stopped.
 */
export const ACTION_KINDS = ["drain", "setup", "run", "restart", "try-restart", "reload", "reboot"] as const;

/** Something that runs after a change, and runs again after a rollback. */
export const actionSchema = z.object({
  kind: z.enum(ACTION_KINDS),
  /** The unit, or else what the action is called in a report. */
  subject: z.string(),
  script: z.string().optional(),
  /** Whether a script that fails only warns. */
  isOptional: z.boolean().optional(),
  /** Whether a `setup` script is to print nothing, because one of its files is secret. */
  isQuiet: z.boolean().optional(),
  /** The files whose change triggers the action. If absent, a change to any file does. */
  paths: texts.optional(),
});

export type Action = z.output<typeof actionSchema>;

/** A missing service is refused, and a missing kubelet is a warning. */
export const requirementSchema = z.union([
  z.object({ kind: z.literal("service"), unit: z.string() }),
  z.object({ kind: z.literal("kubelet"), paths: texts }),
]);

export type Requirement = z.output<typeof requirementSchema>;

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
  readonly hotfix?: z.output<typeof hotfixOptionsSchema>;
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
