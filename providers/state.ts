// What a FlexNode keeps in Pulumi's state. Every release must go on reading it: see docs/formats.md.
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { drainSchema } from "../core/rollout/drain";
import { fieldAt, isRecord } from "../core/basics/tree";
import { accessOf } from "../core/cluster/access";
import { folderActions } from "../core/compile/folder-actions";
import { isOurDropIn } from "../core/compile/provisioners/custom";
import type { Action, Plan } from "../core/plan/plan";
import { masker, secretsInPlan } from "../core/preview/secrets";
import { digestOfPacked, digestOfPlan, storedActions, unpackPlan } from "./packed-plans";
import { storable, UNKNOWN_VALUE } from "./properties";
import type { Properties } from "./properties";

export const STATE_VERSION = 2;

const version = z.literal([1, STATE_VERSION]);
const texts = z.record(z.string(), z.string());

const fleetSchema = z.object({ name: z.string(), removedAtOnce: z.number() });

const agentSchema = z.object({
  beforeReset: z.string().optional(),
  release: z.string().optional(),
  /** Present when the provider joins the host itself, and no `@pulumi/command` resource does. */
  join: z
    .object({
      url: z.string(),
      amd64: z.string().optional(),
      arm64: z.string().optional(),
      timeoutSeconds: z.number(),
      usesArc: z.boolean(),
    })
    .optional(),
});

const clusterSchema = z.object({
  kubeconfig: z.string(),
  nodeName: z.string().optional(),
  drain: drainSchema,
  rejoins: z.boolean(),
  fleet: fleetSchema.optional(),
});

const inputsSchema = z.object({
  stateVersion: version,
  /** The resource's name in the node's ledger, where it is known by its id. */
  owner: z.string(),
  unreachable: z.boolean(),
  /** Secret. Parsed only when it is used. */
  connection: z.unknown(),
  /** Secret: the applier's stream, packed. As it is stored, most of its files are only a digest. */
  plan: z.string(),
  /** Secret: what to hide in anything that the host prints, besides the secrets of the plan. */
  redact: z.array(z.string()),
  /** Secret. Present when destroying must reset the agent. */
  agent: agentSchema.optional(),
  /** Secret. */
  cluster: clusterSchema.optional(),
  confirmTimeoutSeconds: z.number().optional(),
  /** These three are only there to be read in a diff. */
  config: z.string().optional(),
  address: z.string(),
  settings: texts,
});

const resultsSchema = z.object({
  /** Version 1 only: the name that the ledger is known to hold, which lags behind `owner` after a rename. */
  claimedAs: z.string().optional(),
  /** The names under which the ledger holds the files of version 1, until an update has claimed them by id. */
  formerNames: z.array(z.string()).optional(),
  /** Secret: a packed plan with the actions of files that have left, until an update has given those files back. */
  formerActions: z.string().optional(),
  knownKeys: texts,
  /** Changes when the host has to join again, because it was rebuilt or its agent was reset. */
  installation: z.string(),
  /** Secret: the settings that a flex host's worker got when it joined. */
  joinedWith: texts.optional(),
  changed: z.array(z.string()),
  skipped: z.array(z.string()),
  /** What the last refresh found to differ. */
  drifted: z.array(z.string()),
  /** Whether the last update may have left something to finish. */
  isUnsettled: z.boolean().optional(),
});

export type Fleet = z.output<typeof fleetSchema>;
export type Inputs = z.output<typeof inputsSchema>;
export type Results = z.output<typeof resultsSchema>;
export type State = Inputs & Results;

const INPUT_NAMES: readonly (keyof Inputs)[] = inputsSchema.keyof().options;
export const SECRET_NAMES: readonly (keyof Inputs)[] = ["connection", "plan", "redact", "agent", "cluster"];

export function readInputs(value: unknown): Inputs {
  if (isRecord(value) && !version.safeParse(value.stateVersion).success) {
    throw new Error("this node's state was written by a newer pulumi-aks-bootstrap; upgrade the package");
  }
  return inputsSchema.parse(value);
}

/** In a preview any input may be unknown, and then there is nothing to read. */
export function readIfKnown(value: unknown): Inputs | undefined {
  const inputs = inputsSchema.safeParse(value).data;
  return inputs?.plan === UNKNOWN_VALUE || inputs?.connection === UNKNOWN_VALUE ? undefined : inputs;
}

export function readState(value: unknown): State {
  return { ...readInputs(value), ...resultsSchema.parse(value) };
}

export function formerNamesOf({ claimedAs, formerNames = [], owner, stateVersion }: State): string[] {
  return stateVersion === 1 ? [...new Set([claimedAs ?? owner, owner])] : formerNames;
}

/** The actions of every file that the host may hold. Version 1 had none for the folders that we know. */
export function actionsOf(state: State): Action[] {
  const files = state.stateVersion === 1 ? unpackPlan(state.plan).files : [];
  return [...storedActions(state), ...folderActions(files.map((file) => ({ ...file, isPlain: true })))];
}

/**
 * Leaves out what release 0.1 did not write, so that an upgrade alone restarts nothing: what counts only when a file
 * changes, and kubelet's drop-in. The host gets those with its next change.
 */
function asInVersion1(plan: Plan): Plan {
  return {
    ...plan,
    files: plan.files.filter((file) => !isOurDropIn(file)).map((file) => ({ ...file, hasDefaultMode: undefined })),
    actions: plan.actions.filter(({ kind, isOptional }) => kind !== "setup" || !isOptional),
    requirements: plan.requirements.filter(({ kind }) => kind !== "kubelet"),
  };
}

function isSamePlan(olds: Properties, news: Properties): boolean {
  if (olds.plan === news.plan) return true;
  if (typeof olds.plan !== "string" || typeof news.plan !== "string" || news.plan === UNKNOWN_VALUE) return false;
  const asked = olds.stateVersion === 1 ? digestOfPlan(asInVersion1(unpackPlan(news.plan))) : digestOfPacked(news.plan);
  return digestOfPacked(olds.plan) === asked;
}

/**
 * Compares what the inputs mean, so that an upgrade of the package alone is no change. Version 1 had other
 * names for the settings, all of which are in the plan too. Only whether the check is hidden is not.
 */
export function hasSameInputs(olds: Properties, news: Properties): boolean {
  const isSame = (name: keyof Inputs): boolean => {
    if (name === "config") return true;
    if (name === "plan") return isSamePlan(olds, news);
    if (olds.stateVersion === 1 && name === "settings")
      return fieldAt(olds, name, "check") === fieldAt(news, name, "healthCheck.command");
    if (olds.stateVersion === 1 && (name === "stateVersion" || name === "redact")) return true;
    return isDeepStrictEqual(olds[name], news[name]);
  };
  return INPUT_NAMES.every(isSame);
}

/** Version 1 stored the text of each file. One that holds what is now known to be secret has to go. */
export function showsSecret(olds: Properties, { plan, redact }: Inputs): boolean {
  const files = Object.values(texts.safeParse(olds.files).data ?? {});
  if (files.length === 0) return false;
  const mask = masker([...secretsInPlan(unpackPlan(plan)), ...redact]);
  return files.some((text) => mask(text) !== text);
}

/**
 * Whether an update only has to store new credentials for the same cluster, or how many of a fleet's hosts are
 * removed at once.
 */
export function isOnlyToStore(olds: Properties, news: Properties): boolean {
  const [state, { cluster }] = [readState(olds), readInputs(news)];
  if (!state.cluster || !cluster || state.isUnsettled || state.drifted.length > 0) return false;
  const { kubeconfig, fleet } = state.cluster;
  return (
    accessOf(kubeconfig).server === accessOf(cluster.kubeconfig).server &&
    hasSameInputs(olds, storable({ ...news, cluster: { ...cluster, kubeconfig, fleet } }))
  );
}
