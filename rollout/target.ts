// A machine that is to be changed, and its Node.
import { randomBytes } from "node:crypto";
import { Api } from "../cluster/api";
import { ClusterNode } from "../cluster/node";
import { sha256 } from "../core/basics/bytes";
import { notice } from "../core/basics/notices";
import type { Notify } from "../core/basics/notices";
import type { Progress } from "../core/basics/poll";
import { accessOf } from "../core/cluster/kubeconfig";
import type { NodeState } from "../core/node/state";
import type { OwnedPlan } from "../core/plan/plan";
import type { RolloutPolicy } from "../core/rollout/policy";
import type { Machine } from "../machines/machine";
import type { HostFacts } from "../machines/probe";

/** What is the same for every machine of a rollout. */
export interface Terms {
  readonly policy: RolloutPolicy;
  readonly kubeconfig?: string;
  /** What to hide in anything that a machine prints. */
  readonly secrets: readonly string[];
  readonly notify: Notify;
}

export interface Target extends Terms {
  readonly machine: Machine;
  readonly api: Api | undefined;
  readonly progress: Progress;
}

const REMINDER_MS = 60_000;

export async function openApi(kubeconfig: string | undefined): Promise<Api | undefined> {
  return kubeconfig === undefined ? undefined : Api.open(accessOf(kubeconfig));
}

/** Says each thing once, and again every minute while it lasts. */
export function progressOf(notify: Notify): Progress {
  let last = { message: "", time: 0 };
  return (message) => {
    if (message === last.message && Date.now() - last.time < REMINDER_MS) return;
    last = { message, time: Date.now() };
    notify(notice("progress", "progress", message));
  };
}

export function nodeOf(api: Api, { nodeName }: NodeState, { name }: Pick<HostFacts, "name">): ClusterNode {
  if (nodeName === undefined && name === "")
    throw new Error("The root folder has no etc/hostname, so its Node's name is not known. Set nodeName.");
  return new ClusterNode(api, nodeName?.trim().toLowerCase() ?? name);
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
