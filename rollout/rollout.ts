// One change to one node: a dry run, a drain, the change, its confirmation, and the Node's return to service.
import { hasOurCordon } from "../cluster/node";
import type { ClusterNode } from "../cluster/node";
import { awaitReady, isReady } from "../cluster/ready";
import { UNITS } from "../core/basics/node-paths";
import { deadlineIn } from "../core/basics/poll";
import { messageOf } from "../core/basics/problems";
import { unitsOf } from "../core/plan/plan";
import type { OwnedPlan, Plan } from "../core/plan/plan";
import { callsFor } from "../core/plan/report";
import type { Report } from "../core/plan/report";
import { apply } from "../machines/applier";
import { UnsettledError } from "../machines/errors";
import { requireSuccess } from "../machines/outcome";
import { applyAndConfirm } from "./confirm";
import { adoptLabels, recordChange } from "./node-record";
import { drainOrUncordon, failAndUncordon, unfinished } from "./service";
import { nodeOf, withHold } from "./target";
import type { ClusterSettings, Target } from "./target";
import { survey } from "./undo";

/** What joins the host once its files are in place. */
export interface JoinStep {
  /** Whether the host gets its first worker, keeps the one that it has, or is drained and reset to get a new one. */
  readonly kind: "join" | "keep" | "rejoin";
  run(): Promise<void>;
}

export interface Change {
  readonly plan: OwnedPlan;
  /** The plan that the host had, if it had one of this owner's. */
  readonly former?: Plan;
  readonly join?: JoinStep;
  /** A further test that the node must pass, after the change and before it gets pods again. It needs a cluster. */
  readonly check?: () => Promise<void>;
}

export interface Outcome {
  readonly report: Report;
  /** What was left out besides what the report says, each with its reason. */
  readonly skipped: readonly string[];
}

export function startsKubelet(plan: Plan): boolean {
  return unitsOf(plan, "enable-in-background").includes(UNITS.kubelet);
}

/** Only a reboot has to be confirmed, so any other change takes one run of the applier. */
async function withoutCluster(target: Target, plan: OwnedPlan): Promise<Outcome> {
  const applyAtOnce = async (): Promise<Report> =>
    requireSuccess(await apply(target.machine.transport, plan), target.secrets);
  if (!plan.actions.some(({ kind }) => kind === "drain" || kind === "reboot"))
    return { report: await applyAtOnce(), skipped: [] };

  const held = withHold(plan, target.confirmTimeoutSeconds);
  const found = await survey(target, held);
  if (callsFor(found.dryRun, "drain"))
    target.warn("the change asks for a drain, but without `cluster` nothing is drained");
  return callsFor(found.dryRun, "reboot")
    ? { report: await applyAndConfirm(target, held, found, undefined), skipped: ["drain: left to you"] }
    : { report: await applyAtOnce(), skipped: [] };
}

/**
 * A wrong Node name must not be mistaken for a host with no Node yet, or the host would reboot with its pods running.
 */
function refuseUndrained({ name }: ClusterNode): never {
  throw new Error(
    `This host runs a kubelet and has to be drained, but the cluster has no Node ${name}. Nothing was changed. ` +
      "Check cluster, and the Node's name. If the host really has no Node, run this once without cluster.",
  );
}

async function withCluster(
  target: Target,
  cluster: ClusterSettings,
  { plan, former, join, check }: Change,
): Promise<Outcome> {
  const held = withHold(plan, target.confirmTimeoutSeconds);
  const found = await survey(target, held);
  const node = nodeOf(cluster, found.host);
  const before = await node.read();
  if (before) await adoptLabels(node, plan, former);

  if (callsFor(found.dryRun, "drain") || join?.kind === "rejoin") {
    if (before) await drainOrUncordon(target, cluster, node);
    else if (found.host.runsKubelet || check || (join && join.kind !== "join")) refuseUndrained(node);
  }

  // Giving files back must not wait for a Node that was broken already.
  const hasNode = plan.owner.isLeaving
    ? isReady(before)
    : before !== undefined || (join ?? check) !== undefined || (startsKubelet(plan) && found.host.phase !== "folder");
  const joins = join !== undefined && join.kind !== "keep";
  if (!hasNode && !before) target.warn(`the cluster has no Node ${node.name}, so none is drained or waited for`);
  const report = await applyAndConfirm(target, held, found, hasNode && !joins ? node : undefined).catch(
    (error: unknown) => failAndUncordon(target, node, isReady(before), error),
  );

  try {
    await join?.run();
    await check?.();
    const wasLeftUnfinished = found.wasDisturbed || (before !== undefined && hasOurCordon(before));
    const isUnchanged = !joins && !wasLeftUnfinished;
    const deadline = deadlineIn(target.confirmTimeoutSeconds);
    if (hasNode) await awaitReady(node, { deadline, isUnchanged }, target.progress);
    const skipped = await recordChange(node, plan, former, report);
    await node.uncordon();
    return { report, skipped };
  } catch (error) {
    throw unfinished(node, "The host has its new files, but the rest did not finish.", error);
  }
}

/** @throws UnsettledError unless the host and its Node are known to be as they were */
export async function rollOut(target: Target, change: Change): Promise<Outcome> {
  if (target.cluster) return withCluster(target, target.cluster, change);
  const outcome = await withoutCluster(target, change.plan);
  await change.join?.run().catch((error: unknown) => {
    throw new UnsettledError(`The host has its new files, but it has not joined.\n${messageOf(error)}`);
  });
  return outcome;
}
