// The one sequence of steps for a machine, whether it is a host or an instance, and whether it changes or leaves:
// replace, foresee, drain, apply and confirm, join, and return to service.
import type { Node } from "../cluster/api";
import { drain } from "../cluster/drain";
import { hasOurCordon } from "../cluster/node";
import type { ClusterNode } from "../cluster/node";
import { awaitReady, isReady } from "../cluster/ready";
import { UNITS } from "../core/basics/node-paths";
import { notice } from "../core/basics/notices";
import type { Notice } from "../core/basics/notices";
import { deadlineIn } from "../core/basics/poll";
import { messageOf } from "../core/basics/problems";
import { withLeavingActions } from "../core/node/state";
import type { NodeState } from "../core/node/state";
import { planOf } from "../core/node/wire";
import type { OwnedPlan, Owner } from "../core/plan/plan";
import { callsFor, changesAnything } from "../core/plan/report";
import type { Report } from "../core/plan/report";
import { noticesOf } from "../core/preview/report";
import { apply, releasePlan } from "../machines/applier";
import { UnsettledError } from "../machines/errors";
import { requireSuccess, runHealthCheck } from "../machines/outcome";
import { applyAndConfirm } from "./confirm";
import { adoptLabels, recordChange } from "./node-record";
import { nodeOf, withHold } from "./target";
import type { Target } from "./target";
import { survey } from "./undo";
import type { Survey } from "./undo";

/** The flex agent's part. */
export interface AgentStep {
  /** Whether the host gets its first worker, keeps the one that it has, gets a new one in its place, or loses it. */
  readonly kind: "join" | "keep" | "rejoin" | "reset";
  /** Runs the user's own step before a reset. If that fails, nothing has been changed. */
  prepare(): Promise<void>;
  run(): Promise<void>;
}

export interface Change {
  readonly owner: Owner;
  /** All that the machine may have of this owner's. */
  readonly previous: NodeState;
  /** Without it, the machine gets its own files back. */
  readonly wanted: NodeState | undefined;
  readonly agent?: AgentStep;
  /** Whether the machine is to start afresh first. */
  readonly replaces?: boolean;
  /** Whether the health check runs even if no file changes, as it must after a fresh start. */
  readonly needsCheck?: boolean;
}

export interface Outcome {
  readonly report: Report;
  readonly hasChanged: boolean;
  /** What was left out, and the warnings. */
  readonly notices: readonly Notice[];
}

/** What is known before anything changes. Without a cluster there is no Node, and a dry run only if one is needed. */
interface Foresight {
  readonly found?: Survey;
  readonly node?: ClusterNode;
  /** The Node as it was, if it has registered. */
  readonly before?: Node;
  /** Whether the machine loses its kubelet, and so its Node. */
  readonly leavesCluster: boolean;
}

const NOT_DRAINED = "the change asks for a drain, but without `cluster` nothing is drained";

export function planFor({ policy }: Pick<Target, "policy">, { owner, previous, wanted }: Change): OwnedPlan {
  const plan = { ...planOf(wanted ? withLeavingActions(wanted, previous) : previous, policy.healthCheck), owner };
  return wanted ? plan : releasePlan(plan);
}

function startsKubelet({ units }: NodeState): boolean {
  return units.some(({ name, state }) => name === UNITS.kubelet && state === "enable-in-background");
}

function isJoining({ agent }: Change): boolean {
  return agent?.kind === "join" || agent?.kind === "rejoin";
}

/** An error for a node that may no longer match Pulumi's state, so that the next update returns to it. */
function unfinished(node: ClusterNode | undefined, ...errors: readonly unknown[]): UnsettledError {
  const advice =
    node && `If the Node ${node.name} was cordoned for this, it still is. Run the same command again to finish.`;
  return new UnsettledError([...errors.map(messageOf), advice].filter(Boolean).join("\n"));
}

/** `prepare` runs on the drained Node, and changes nothing when it fails. */
async function drainOrUncordon({ policy, progress }: Target, node: ClusterNode, agent?: AgentStep): Promise<void> {
  try {
    await drain(node, policy.drain, progress);
    await agent?.prepare();
  } catch (error) {
    await node.uncordon().catch((second: unknown) => Promise.reject(unfinished(node, error, second)));
    throw new Error(`${messageOf(error)}\nNo file was changed, and we left no cordon on the Node.`);
  }
}

/** Ends with the Node Ready, and still cordoned. */
async function replaceMachine(target: Target, change: Change): Promise<void> {
  const { api, machine, policy, progress } = target;
  if (!api || !machine.replace || !change.wanted)
    throw new Error("A reimage needs cluster, to drain the instance first.");
  const node = nodeOf(api, change.wanted, { name: "" });
  const before = await node.read();
  if (before) {
    await adoptLabels(node, change);
    await drainOrUncordon(target, node);
  }
  try {
    progress("upgrading and reimaging the instance");
    await machine.replace();
    const deadline = deadlineIn(policy.confirmTimeoutSeconds);
    await awaitReady(node, { deadline, previousBoot: before?.status?.nodeInfo?.bootID }, progress);
  } catch (error) {
    throw unfinished(node, "A reimage cannot be undone.", error);
  }
}

async function foresee(target: Target, { previous, wanted, agent }: Change, plan: OwnedPlan): Promise<Foresight> {
  if (!target.api && !plan.actions.some(({ kind }) => kind === "drain" || kind === "reboot"))
    return { leavesCluster: false };
  const found = await survey(target, plan);
  const node = target.api && nodeOf(target.api, wanted ?? previous, found.host);
  // A kubelet that ran before the first change goes on running, and would not register again if its Node were deleted.
  const stopsKubelet = found.dryRun.lines.some(({ subject, reason }) => subject === UNITS.kubelet && reason === "stop");
  const losesKubelet =
    agent?.kind === "reset" || (startsKubelet(previous) && (stopsKubelet || !found.host.runsKubelet));
  return { found, node, before: await node?.read(), leavesCluster: !wanted && node !== undefined && losesKubelet };
}

async function drainIfNeeded(target: Target, { agent, needsCheck }: Change, foresight: Foresight): Promise<void> {
  const { found, node, before, leavesCluster } = foresight;
  const isAskedFor = found !== undefined && (callsFor(found.dryRun, "drain") || agent?.kind === "rejoin");
  if (node && before && (isAskedFor || leavesCluster)) return drainOrUncordon(target, node, agent);
  if (isAskedFor && !node) target.notify(notice("warning", "not-drained", NOT_DRAINED));
  // A wrong Node name must not pass for a host with no Node yet, or the host would reboot with its pods running.
  const hasKubelet = found?.host.runsKubelet === true || needsCheck === true || (agent && agent.kind !== "join");
  if (isAskedFor && node && hasKubelet && !leavesCluster) {
    throw new Error(
      `This host runs a kubelet and has to be drained, but the cluster has no Node ${node.name}. Nothing was changed. ` +
        "Check cluster, and the Node's name. If the host really has no Node, run this once without cluster.",
    );
  }
  await agent?.prepare();
}

/** Whether there is to be a working Node afterwards. Giving files back must not wait for one that was broken already. */
function expectsNode({ wanted, agent, needsCheck }: Change, { found, before, leavesCluster }: Foresight): boolean {
  if (!wanted) return !leavesCluster && isReady(before);
  if (before || agent || needsCheck) return true;
  return startsKubelet(wanted) && found?.host.phase !== "folder";
}

/** Without a cluster only a reboot has to be confirmed, so any other change takes one run of the applier. */
async function applyPlan(target: Target, change: Change, plan: OwnedPlan, foresight: Foresight): Promise<Report> {
  const { found, node } = foresight;
  if (change.agent?.kind === "reset") await change.agent.run();
  if (!found || (!node && !callsFor(found.dryRun, "reboot")))
    return requireSuccess(await apply(target.machine.transport, { ...plan, hold: undefined }), target.secrets);
  return applyAndConfirm(target, plan, found, expectsNode(change, foresight) && !isJoining(change) ? node : undefined);
}

/** After a change that failed. Pods come back only to a Node that is known to work again. */
async function failAndUncordon(target: Target, foresight: Foresight, error: unknown): Promise<never> {
  const { node, before, leavesCluster } = foresight;
  if (!node) throw error;
  if (error instanceof UnsettledError || leavesCluster) throw unfinished(node, error);
  try {
    const live = await node.read();
    if (isReady(before) || (live && hasOurCordon(live)))
      await awaitReady(node, { deadline: deadlineIn(target.policy.confirmTimeoutSeconds) }, target.progress);
    await node.uncordon();
  } catch (second) {
    throw unfinished(node, error, second);
  }
  throw error;
}

async function returnToService(
  target: Target,
  change: Change,
  foresight: Foresight,
  report: Report,
): Promise<Notice[]> {
  const { machine, policy, progress, secrets } = target;
  const { found, node, before, leavesCluster } = foresight;
  if (change.agent && change.agent.kind !== "reset") await change.agent.run();
  if (change.needsCheck && policy.healthCheck) {
    progress("running the health check");
    await runHealthCheck(machine.transport, policy.healthCheck, secrets);
  }
  if (!node)
    return found && callsFor(found.dryRun, "reboot") ? [notice("skipped", "not-drained", "drain: left to you")] : [];
  if (leavesCluster) {
    progress(`deleting the Node ${node.name}`);
    await node.delete();
    return [];
  }
  if (expectsNode(change, foresight)) {
    const wasLeftUnfinished = found?.wasDisturbed === true || (before !== undefined && hasOurCordon(before));
    const isUnchanged = !isJoining(change) && !wasLeftUnfinished;
    await awaitReady(node, { deadline: deadlineIn(policy.confirmTimeoutSeconds), isUnchanged }, progress);
  } else if (!before) {
    const message = `the cluster has no Node ${node.name}, so none is drained or waited for`;
    target.notify(notice("warning", "no-node", message));
  }
  const skipped = await recordChange(node, change, report);
  await node.uncordon();
  return skipped;
}

/** @throws UnsettledError unless the machine and its Node are known to be as they were */
export async function rollOut(target: Target, change: Change): Promise<Outcome> {
  const plan = withHold(planFor(target, change), target.policy.confirmTimeoutSeconds);
  if (change.replaces) await replaceMachine(target, change);
  const foresight = await foresee(target, change, plan);
  if (foresight.node && foresight.before) await adoptLabels(foresight.node, change);
  await drainIfNeeded(target, change, foresight);
  const report = await applyPlan(target, change, plan, foresight).catch((error: unknown) =>
    failAndUncordon(target, foresight, error),
  );
  const skipped = await returnToService(target, change, foresight, report).catch((error: unknown) => {
    const rest = foresight.node || !change.agent ? "the rest did not finish" : "it has not joined";
    throw unfinished(foresight.node, `The host has its new files, but ${rest}.`, error);
  });
  const hasChanged = changesAnything(report) || isJoining(change) || change.replaces === true;
  return { report, hasChanged, notices: [...noticesOf(report), ...skipped] };
}
