// A machine that is to be changed, and its Node.
import { randomBytes } from "node:crypto";
import type { Api } from "../cluster/api";
import type { DrainOptions } from "../core/rollout/drain";
import { ClusterNode } from "../cluster/node";
import { sha256 } from "../core/basics/bytes";
import type { Progress } from "../core/basics/poll";
import type { OwnedPlan } from "../core/plan/plan";
import type { Secrets } from "../machines/outcome";
import type { HostFacts } from "../machines/probe";
import type { Machine } from "../machines/machine";

export interface ClusterSettings {
  readonly api: Api;
  /** Without it, the Node has the host's name. */
  readonly nodeName: string | undefined;
  readonly drain: DrainOptions;
}

export interface Target {
  readonly machine: Machine;
  readonly cluster: ClusterSettings | undefined;
  /** How long a change may take, once it is applied, to be confirmed. */
  readonly confirmTimeoutSeconds: number;
  readonly secrets: Secrets;
  readonly progress: Progress;
  readonly warn: (message: string) => void;
}

export const CONFIRM_SECONDS: number = 600;

export function nodeOf({ api, nodeName }: ClusterSettings, host: HostFacts): ClusterNode {
  const name = nodeName?.trim().toLowerCase() ?? host.name;
  if (name === "")
    throw new Error("The root folder has no etc/hostname, so its Node's name is not known. Set nodeName.");
  return new ClusterNode(api, name);
}

/** Uses the owner's name because, unlike its id, the name stays the same when a killed create is retried. */
function holdPrefix({ owner }: OwnedPlan): string {
  return `${sha256(owner.name).slice(0, 8)}-`;
}

export function isOwnHold(plan: OwnedPlan, holdId: string): boolean {
  return holdId.startsWith(holdPrefix(plan));
}

export function withHold(plan: OwnedPlan, seconds: number): OwnedPlan {
  return { ...plan, hold: { id: holdPrefix(plan) + randomBytes(4).toString("hex"), seconds } };
}
