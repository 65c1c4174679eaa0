// Reads a host's state of any release. Version 1 is from release 0.1, and version 2 from 0.2.
import { z } from "zod";
import { NODE_PATHS } from "../../core/basics/node-paths";
import { folderActions } from "../../core/compile/setups";
import { AGENT_VERSION } from "../../core/node/worker";
import { secretsInPlan } from "../../core/preview/secrets";
import { drainSchema } from "../../core/rollout/drain";
import { policySchema } from "../../core/rollout/policy";
import type { Properties } from "../engine";
import { HOST_STATE_VERSION, hostStateSchema } from "../host/state";
import type { HostState } from "../host/state";
import { refuseNewer, unpackPlan, upgradePlan } from "./plan";

/** The first update would print these, and version 1 has every file's text in them. */
export const RETIRED_HOST_INPUTS: readonly string[] = ["files", "modes", "__provider"];

const texts = z.record(z.string(), z.string());
const names = z.array(z.string());

const joinSchema = z.object({
  url: z.string(),
  amd64: z.string().optional(),
  arm64: z.string().optional(),
  timeoutSeconds: z.number(),
  usesArc: z.boolean(),
});

/** A join through `@pulumi/command` was a resource of its own, and left nothing here. A delete needs none of it. */
const JOIN_ELSEWHERE = { url: "", timeoutSeconds: 0, usesArc: false };

const oldSchema = z.object({
  stateVersion: z.literal([1, 2]),
  owner: z.string(),
  unreachable: z.boolean(),
  connection: z.unknown(),
  plan: z.string(),
  redact: names,
  agent: z
    .object({ beforeReset: z.string().optional(), release: z.string().optional(), join: joinSchema.optional() })
    .optional(),
  cluster: z
    .object({
      kubeconfig: z.string(),
      nodeName: z.string().optional(),
      drain: drainSchema,
      rejoins: z.boolean(),
      fleet: z.object({ name: z.string(), removedAtOnce: z.number() }).optional(),
    })
    .optional(),
  confirmTimeoutSeconds: z.number().optional(),
  address: z.string(),
  claimedAs: z.string().optional(),
  formerNames: names.default([]),
  formerActions: z.string().optional(),
  knownKeys: texts,
  joinedWith: texts.optional(),
  changed: names,
  skipped: names,
  drifted: names,
  isUnsettled: z.boolean().default(false),
});

export function upgradeHost(olds: Properties): HostState {
  if (olds.stateVersion === HOST_STATE_VERSION) return hostStateSchema.parse(olds);
  if (olds.stateVersion !== 1 && olds.stateVersion !== 2) refuseNewer("node");
  const old = oldSchema.parse(olds);
  const { owner, unreachable, connection, address, agent, cluster, knownKeys, changed, skipped, drifted } = old;
  const plan = unpackPlan(old.plan, old.formerActions);
  const isVersion1 = old.stateVersion === 1;
  // Version 1 had no actions for the folders that we know.
  const setups = isVersion1 ? folderActions(plan.files.map((file) => ({ ...file, isPlain: true }))) : [];
  const node = { ...upgradePlan({ ...plan, actions: [...plan.actions, ...setups] }), nodeName: cluster?.nodeName };
  const lacksDropIn = isVersion1 && !plan.files.some(({ path }) => path === NODE_PATHS.kubeletDropIn);
  return {
    ...{ stateVersion: HOST_STATE_VERSION, owner, unreachable, connection, address, node, settings: {} },
    ...{ knownKeys, changed, skipped, drifted, needsRetry: old.isUnsettled },
    policy: policySchema.parse({
      maxUnavailable: cluster?.fleet?.removedAtOnce,
      healthCheck: plan.healthCheck,
      drain: cluster?.drain,
      confirmTimeoutSeconds: old.confirmTimeoutSeconds,
    }),
    kubeconfig: cluster?.kubeconfig,
    fleet: cluster?.fleet && { name: cluster.fleet.name, size: 1 },
    redact: [...old.redact, ...secretsInPlan(plan)],
    agent: agent && {
      ...(agent.join ?? JOIN_ELSEWHERE),
      rejoins: cluster?.rejoins ?? false,
      beforeReset: agent.beforeReset,
    },
    hasJoined: agent?.join !== undefined && !old.isUnsettled,
    joinedWith: old.joinedWith ?? { ...node.worker, ...(agent?.release && { [AGENT_VERSION]: agent.release }) },
    // The ledger of version 1 knew an owner by its name, which lagged behind a rename.
    formerNames: isVersion1 ? [...new Set([old.claimedAs ?? owner, owner])] : old.formerNames,
    postponed: lacksDropIn && node.provisioner === "custom" ? [NODE_PATHS.kubeletDropIn] : [],
  };
}

/**
 * With `ignoreChanges`, the engine passes on an input as an earlier release stored it: as a digest, or not at all. The
 * outputs have its value.
 */
export function upgradeHostInputs(news: Properties, state: HostState): Properties {
  const isDigest = (name: keyof HostState): boolean =>
    typeof news[name] === "string" && /^[\da-f]{64}$/.test(news[name]);
  const lost = [
    ...(["connection", "agent", "redact"] as const).filter(isDigest),
    ...(["node", "policy"] as const).filter((name) => news[name] === undefined),
  ];
  return { ...news, ...Object.fromEntries(lost.map((name) => [name, state[name]])) };
}
