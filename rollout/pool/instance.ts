// Finds out what one instance needs, and applies it.
import { hasImage } from "../../machines/azure/instance";
import type { Instance } from "../../machines/azure/instance";
import { hasOurCordon } from "../../cluster/node";
import { awaitReady } from "../../cluster/ready";
import { deadlineIn } from "../../core/basics/poll";
import { changedParts } from "../../core/compile/first-boot-parts";
import type { Plan } from "../../core/plan/plan";
import { changesAnything } from "../../core/plan/report";
import type { Report } from "../../core/plan/report";
import { formatSubject } from "../../core/preview/report";
import { runHealthCheck } from "../../machines/health-check";
import { inspectInstance } from "../../machines/azure/probe";
import { requireSuccess } from "../../machines/outcome";
import { adoptLabels, recordChange } from "../node-record";
import { rollOut } from "../rollout";
import { drainOrUncordon, unfinished } from "../service";
import { onInstance } from "./pool";
import type { InstanceTarget, Pool } from "./pool";

/** What an instance needs. */
export interface Assessment {
  readonly instance: Instance;
  readonly work: "nothing" | "change" | "reimage";
  /** Whether an earlier update has left its Node cordoned, or has reimaged it and not seen it pass its health check. */
  readonly isUnfinished: boolean;
  /** What it will still lack afterwards, because only a reimage can bring that. */
  readonly lacking: readonly string[];
  /** Its contract as it is now. */
  readonly former: Plan;
}

const NO_RECORD =
  "its custom data is from an earlier release, which kept no record of a first boot. The files that it booted with count as " +
  "the image's own, so they stay when you take them out of the config. To remove them, reimage or replace the instance.";

function warnOf({ warn }: InstanceTarget, { lines }: Report, skipped: readonly string[]): void {
  const notable = lines.filter(({ action }) => action === "warning" || action === "skipped" || action === "ignored");
  for (const message of [...notable.map(formatSubject), ...skipped]) warn(message);
}

/** Changes nothing on the instance. If it needs nothing, its Node is told so. */
export function assessInstance(pool: Pool, instance: Instance, isUnchecked: boolean): Promise<Assessment> {
  return onInstance(pool, instance, async (target) => {
    const [{ plan }, { node }] = [pool, target];
    const { dryRun, bootedWith, former } = await inspectInstance(target.machine, plan);
    const stale = [
      ...(hasImage(instance, pool.image) ? [] : ["image"]),
      ...changedParts(bootedWith ?? pool.assumedParts, pool.parts),
    ];
    const live = await node?.read();
    const isUnfinished = isUnchecked || (live !== undefined && hasOurCordon(live));
    const assessment = { instance, former, lacking: stale, isUnfinished };
    if (stale.length > 0 && pool.reimage && !instance.isProtected)
      return { ...assessment, work: "reimage", lacking: [] };

    const isPending = dryRun.lines.some(({ action }) => action === "pending");
    if (isPending || changesAnything(requireSuccess(dryRun, pool.secrets)) || isUnfinished) {
      if (!bootedWith) target.warn(NO_RECORD);
      return { ...assessment, work: "change" };
    }
    if (node) await adoptLabels(node, plan, former);
    warnOf(target, dryRun, node ? await recordChange(node, plan, former, dryRun) : []);
    return { ...assessment, work: "nothing" };
  });
}

/** Ends with the Node Ready, and still cordoned. */
async function reimage(pool: Pool, target: InstanceTarget, { instance, former }: Assessment): Promise<void> {
  const { cluster, node, progress } = target;
  if (!cluster || !node) throw new Error("A reimage needs cluster, to drain the instance first.");
  const before = await node.read();
  if (before) {
    await adoptLabels(node, pool.plan, former);
    await drainOrUncordon(target, cluster, node);
  }
  try {
    progress("upgrading and reimaging the instance");
    await pool.scaleSet.upgrade(instance);
    await pool.scaleSet.reimage(instance);
    const deadline = deadlineIn(target.confirmTimeoutSeconds);
    await awaitReady(node, { deadline, formerBoot: before?.status?.nodeInfo?.bootID }, progress);
  } catch (error) {
    throw unfinished(node, "A reimage cannot be undone.", error);
  }
}

/**
 * No file changes after a reimage, so the applier would not run the check. If the check fails, the next update runs it
 * again.
 */
async function checkHealth(
  { plan: { healthCheck } }: Pool,
  { machine, secrets, progress }: InstanceTarget,
): Promise<void> {
  if (!healthCheck) return;
  progress("running the health check");
  await runHealthCheck(machine, healthCheck, secrets);
}

export function updateInstance(pool: Pool, assessment: Assessment): Promise<void> {
  return onInstance(pool, assessment.instance, async (target) => {
    if (assessment.work === "reimage") await reimage(pool, target, assessment);
    const check =
      assessment.work === "reimage" || assessment.isUnfinished ? () => checkHealth(pool, target) : undefined;
    const { report, skipped } = await rollOut(target, { plan: pool.plan, former: assessment.former, check });
    warnOf(target, report, skipped);
  });
}
