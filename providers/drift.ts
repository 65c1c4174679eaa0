// What a refresh finds to differ from what the last update left.
import { NODE_PATHS } from "../core/basics/node-paths";
import { messageOf } from "../core/basics/problems";
import { EXIT } from "../core/plan/report";
import type { ReportLine } from "../core/plan/report";
import { hasLeft, joinStatus } from "../machines/agent/agent";
import { inspect } from "../machines/applier";
import { requireSuccess } from "../machines/outcome";
import { probeHost } from "../machines/probe";
import { driftOf } from "../rollout/node-record";
import { nodeOf } from "../rollout/target";
import type { Session } from "./session";
import type { State } from "./state";

/** What differs, and how. */
type Drift = [subject: string, difference: string];

function isDrift({ action, reason }: ReportLine): boolean {
  return action === "action"
    ? reason === "start" || reason === "stop"
    : ["applied", "pending", "refused"].includes(action);
}

/** A refresh has only the stored kubeconfig. If that has expired, failing would block the update that stores a new one. */
async function driftInCluster({ cluster, machine, plan, warn }: Session): Promise<Drift[]> {
  if (!cluster) return [];
  try {
    return driftOf(await nodeOf(cluster, await probeHost(machine.transport)).read(), plan);
  } catch (error) {
    warn(`its Node could not be checked, so the next update does that. ${messageOf(error)}`);
    return [["the Node", "[could not be checked]"]];
  }
}

/** Drift is whatever a dry run of the stored plan would change or refuse, an agent that has left, and what the Node lacks. */
export async function findDrift(session: Session, state: State): Promise<Drift[]> {
  const { transport } = session.machine;
  const report = await inspect(transport, session.plan);
  if (report.exitCode !== EXIT.refused) requireSuccess(report, session.secrets);
  const found = report.lines
    .filter(isDrift)
    .map(({ subject, reason }): Drift => [
      subject,
      reason === "created" ? "[missing on the host]" : "[differs on the host]",
    ]);
  if (state.agent && hasLeft(await joinStatus(transport)))
    found.push([NODE_PATHS.flexJoined, "[missing on the host: its agent was reset]"]);
  return [...found, ...(await driftInCluster(session))];
}
