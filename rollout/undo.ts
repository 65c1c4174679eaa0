// Rolls back a change that was applied and not confirmed.
import { deadlineIn } from "../core/basics/poll";
import { messageOf } from "../core/basics/problems";
import type { OwnedPlan } from "../core/plan/plan";
import { EXIT, hasCode } from "../core/plan/report";
import type { Report } from "../core/plan/report";
import { continueHeld, inspect } from "../machines/applier";
import { UnsettledError } from "../machines/errors";
import { requireSuccess } from "../machines/outcome";
import { probeHost } from "../machines/probe";
import type { HostFacts } from "../machines/probe";
import { reach } from "./reach";
import { isOwnHold } from "./target";
import type { Target } from "./target";

/** What the host is like before a change, and what the change would do to it. */
export interface Survey {
  readonly host: HostFacts;
  readonly dryRun: Report;
  /** Whether an earlier change had to be undone first, or had just rebooted the host. */
  readonly wasDisturbed: boolean;
}

const ROLLBACK_SECONDS = 60;

/**
 * Rolls back whatever is open. A host that cannot be reached does so itself at its deadline, and may then reboot.
 * @throws UnsettledError unless the host is known to be as it was
 */
export async function undo(target: Target, plan: OwnedPlan): Promise<void> {
  const deadline = deadlineIn(2 * target.policy.confirmTimeoutSeconds + ROLLBACK_SECONDS);
  let failure: Report | undefined;
  try {
    await reach(target, "the host to undo the change", deadline, async ({ holdId }) => {
      // Another resource's change can be held only once ours has been rolled back.
      if (holdId && !isOwnHold(plan, holdId)) return true;
      const report = await continueHeld(target.machine.transport, "undo", plan);
      if (hasCode(report, "locked")) return undefined;
      if (report.exitCode !== EXIT.ok) failure = report;
      return (await probeHost(target.machine.transport)).phase !== "rebooting" || undefined;
    });
    if (failure) requireSuccess(failure, target.secrets);
  } catch (error) {
    throw new UnsettledError(messageOf(error));
  }
}

/** Undoes any unconfirmed change first. A dry run would mistake it for the host's own state, and ask for no drain. */
export async function survey(target: Target, plan: OwnedPlan): Promise<Survey> {
  const { machine, progress, secrets } = target;
  const first = await probeHost(machine.transport);
  const host =
    first.phase === "rebooting"
      ? await reach(target, "the host to reboot", deadlineIn(target.policy.confirmTimeoutSeconds), (facts) => facts)
      : first;
  if (host.holdId && !isOwnHold(plan, host.holdId))
    throw new Error(
      "Another resource's change to this host waits to be confirmed. Run this again once that has ended.",
    );
  const dryRun = await inspect(machine.transport, plan);
  if (!dryRun.lines.some(({ action }) => action === "pending"))
    return { host, dryRun: requireSuccess(dryRun, secrets), wasDisturbed: host !== first };

  progress("undoing an earlier change, which was never confirmed");
  await undo(target, plan);
  return {
    host: await probeHost(machine.transport),
    dryRun: requireSuccess(await inspect(machine.transport, plan), secrets),
    wasDisturbed: true,
  };
}
