// The one way to inspect, change and give back a machine, over any transport.
import { toLines } from "../core/basics/formats";
import { dependentUnits, NODE_PATHS } from "../core/basics/node-paths";
import { actionsOnLeaving } from "../core/plan/actions";
import { applierInput, migrateOnDemand } from "../core/plan/invocation";
import type { HoldStep, RunMode } from "../core/plan/invocation";
import { EMPTY_PLAN } from "../core/plan/plan";
import type { Action, OwnedPlan, Plan } from "../core/plan/plan";
import { EXIT, parseReport } from "../core/plan/report";
import type { Report } from "../core/plan/report";
import { encodePlan } from "../core/plan/stream";
import { NotStartedError, UnsettledError } from "./errors";
import { explainNoShell } from "./no-shell";
import type { Transport } from "./machine";

const RECOVERY_UNIT = toLines(
  "[Unit]",
  "Description=Roll back an interrupted aks-bootstrap change",
  "DefaultDependencies=no",
  "After=local-fs.target systemd-sysctl.service systemd-modules-load.service",
  `Before=sysinit.target ${dependentUnits().join(" ")}`,
  `ConditionPathExists=${NODE_PATHS.state}/applier`,
  "",
  "[Service]",
  "Type=oneshot",
  `ExecStart=/bin/bash ${NODE_PATHS.state}/applier`,
);

async function send(transport: Transport, mode: RunMode | HoldStep, input: string): Promise<Report> {
  const { exitCode, stdout, stderr } = await transport.run(input, { mayReboot: mode === "reboot" || mode === "undo" });
  const report = parseReport(stdout);
  if (report) return report;
  const whyNotStarted = exitCode === EXIT.refused ? stderr.trim() : explainNoShell(exitCode, stderr);
  if (whyNotStarted) throw new NotStartedError(whyNotStarted);
  throw new UnsettledError(
    `The applier's reply was lost. The change is finished or rolled back, at the latest when you run this again.\n${stderr}`.trim(),
  );
}

function runApplier(transport: Transport, mode: RunMode | HoldStep, plan: Plan): Promise<Report> {
  const stream = encodePlan(plan);
  return migrateOnDemand((applier) => send(transport, mode, applierInput(mode, transport.root, stream, applier)));
}

/** Reports what `apply` would change, and writes nothing. */
export function inspect(transport: Transport, plan: Plan): Promise<Report> {
  return runApplier(transport, "dry-run", plan);
}

/**
 * Carries out a plan, all or nothing. A failure that the applier reports is returned, and not thrown.
 * @throws NotStartedError when the applier never ran, and UnsettledError when its report did not arrive
 */
export function apply(transport: Transport, plan: Plan): Promise<Report> {
  return runApplier(transport, "apply", { ...plan, recoveryUnit: RECOVERY_UNIT });
}

/** Runs the next step of a change that waits to be confirmed. `undo` rolls back any open change, if there is one. */
export function continueHeld(transport: Transport, step: HoldStep, plan: Plan): Promise<Report> {
  const { hold, healthCheck, lockTimeoutSeconds } = plan;
  return runApplier(transport, step, { ...EMPTY_PLAN, hold, healthCheck, lockTimeoutSeconds });
}

/**
 * The plan that restores everything that `plan` has claimed. Its actions run on the restored files, but start no
 * unit.
 */
export function releasePlan(plan: OwnedPlan): OwnedPlan {
  const restarts = plan.actions.filter(({ kind, paths }) => kind === "restart" && !paths);
  return {
    ...EMPTY_PLAN,
    actions: [
      ...restarts.map((action): Action => ({ ...action, kind: "try-restart" })),
      ...actionsOnLeaving(plan.actions, []),
    ],
    owner: { ...plan.owner, isLeaving: true },
    lockTimeoutSeconds: plan.lockTimeoutSeconds,
  };
}
