// Applies a change, and keeps it only if the node then works and can still be reached.
import type { ClusterNode } from "../cluster/node";
import { awaitReady } from "../cluster/ready";
import { deadlineIn } from "../core/basics/poll";
import { messageOf } from "../core/basics/problems";
import type { HoldStep } from "../core/plan/invocation";
import type { OwnedPlan } from "../core/plan/plan";
import { callsFor, EXIT, hasCode } from "../core/plan/report";
import type { Report } from "../core/plan/report";
import { describeDetails } from "../core/preview/report";
import { apply, continueHeld } from "../machines/applier";
import { OutOfReachError, UnsettledError } from "../machines/errors";
import { requireSuccess, withOutputMasked } from "../machines/outcome";
import { awaitBoot, reach } from "./reach";
import type { Target } from "./target";
import { undo } from "./undo";
import type { Survey } from "./undo";

/** A change may cut the connection that delivered it, so a lost reply is not yet a failure. */
function ignoreLostReply(error: unknown): undefined {
  if (error instanceof UnsettledError) return undefined;
  throw error;
}

async function runStep({ machine, secrets }: Target, name: HoldStep, plan: OwnedPlan): Promise<void> {
  const report = await continueHeld(machine.transport, name, plan);
  if (report.exitCode === EXIT.ok) return;
  if (hasCode(report, "not-held"))
    throw new Error("The host has already rolled the change back, because it failed or was not confirmed in time.");
  const details = describeDetails(withOutputMasked(report, secrets));
  throw report.exitCode === EXIT.mixed ? new UnsettledError(details) : new Error(details);
}

/** Checks that the node works after the change. Ends on a new connection, over which the change can be confirmed. */
async function verifyChange(
  target: Target,
  plan: OwnedPlan,
  { host, dryRun }: Survey,
  report: Report | undefined,
  node: ClusterNode | undefined,
): Promise<void> {
  const deadline = deadlineIn(target.policy.confirmTimeoutSeconds);
  const reconnect = (): Promise<true> => reach(target, "a new connection to the host", deadline, () => true);
  if (!report) {
    await reconnect();
    // This returns once the applier has ended, and fails if it did not succeed.
    await runStep(target, "check", { ...plan, healthCheck: undefined });
  }
  const reboots = callsFor(report ?? dryRun, "reboot");
  if (reboots) {
    target.progress("rebooting the host");
    await runStep(target, "reboot", plan).catch(ignoreLostReply);
    await awaitBoot(target, host.bootId, deadline);
    if (plan.healthCheck) target.progress("running the health check");
    await runStep(target, "check", plan);
  }
  if (node) await awaitReady(node, { deadline, previousBoot: reboots ? host.bootId : undefined }, target.progress);
  await reconnect();
}

async function giveUp(target: Target, plan: OwnedPlan, cause: unknown): Promise<never> {
  const failure = `The change was not confirmed. ${messageOf(cause)}`;
  target.progress("undoing the change, which was not confirmed");
  await undo(target, plan).catch((error: unknown) => {
    throw new UnsettledError(`${failure}\nWe could not verify that it was rolled back. ${messageOf(error)}`);
  });
  throw new Error(`${failure}\nThe host has rolled it back, and everything was restored.`);
}

/**
 * `plan` has a hold, and `node` is the Node to wait for.
 * @throws UnsettledError unless the host is known to be as it was
 */
export async function applyAndConfirm(
  target: Target,
  plan: OwnedPlan,
  survey: Survey,
  node: ClusterNode | undefined,
): Promise<Report> {
  const report = await apply(target.machine.transport, plan).catch(ignoreLostReply);
  if (report && !hasCode(report, "held")) return requireSuccess(report, target.secrets);
  const changes = survey.dryRun.lines.some(({ action }) => action === "applied" || action === "action");
  await verifyChange(target, plan, survey, report, changes ? node : undefined).catch((error: unknown) =>
    giveUp(target, plan, error),
  );
  await runStep(target, "confirm", plan).catch((error: unknown) => {
    if (!(error instanceof UnsettledError)) return giveUp(target, plan, error);
    throw new UnsettledError(
      "The reply to the confirmation was lost. If it did not arrive, the host undoes the change." +
        (error instanceof OutOfReachError ? `\n${error.message}` : ""),
    );
  });
  return report ?? survey.dryRun;
}
