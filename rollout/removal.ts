// Restores a host's own files. If that removes its kubelet, its Node is deleted too.
import { UNITS } from "../core/basics/node-paths";
import type { OwnedPlan } from "../core/plan/plan";
import type { Report } from "../core/plan/report";
import { releasePlan } from "../machines/applier";
import { applyAndConfirm } from "./confirm";
import { rollOut, startsKubelet } from "./rollout";
import { drainOrUncordon, unfinished } from "./service";
import { nodeOf, withHold } from "./target";
import type { Target } from "./target";
import { survey } from "./undo";
import type { Survey } from "./undo";

/** What takes a flex worker off the host. */
export interface ResetStep {
  /** Runs the user's own step before the reset. If that fails, nothing has been changed. */
  prepare(): Promise<void>;
  run(): Promise<void>;
}

/** A kubelet that ran before the first change goes on running, and would not register again if its Node were deleted. */
function keepsKubelet({ host, dryRun }: Survey): boolean {
  return (
    host.runsKubelet && !dryRun.lines.some(({ subject, reason }) => subject === UNITS.kubelet && reason === "stop")
  );
}

export async function remove(target: Target, plan: OwnedPlan, reset: ResetStep | undefined): Promise<Report> {
  const { cluster, progress } = target;
  const release = { plan: releasePlan(plan), former: plan };
  const held = withHold(release.plan, target.confirmTimeoutSeconds);
  const found = cluster && (reset !== undefined || startsKubelet(plan)) ? await survey(target, held) : undefined;
  if (!cluster || !found || (!reset && keepsKubelet(found))) {
    await reset?.prepare();
    await reset?.run();
    return (await rollOut(target, release)).report;
  }

  const node = nodeOf(cluster, found.host);
  if (await node.read()) await drainOrUncordon(target, cluster, node, async () => reset?.prepare());
  else await reset?.prepare();
  try {
    await reset?.run();
    const report = await applyAndConfirm(target, held, found, undefined);
    progress(`deleting the Node ${node.name}`);
    await node.delete();
    return report;
  } catch (error) {
    throw unfinished(node, error);
  }
}
