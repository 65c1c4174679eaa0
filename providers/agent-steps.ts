// The flex agent's part in a rollout and in a removal.
import { joinAgent, joinStatus, resetAgent, runBeforeReset } from "../machines/agent/agent";
import type { ResetStep } from "../rollout/removal";
import type { JoinStep } from "../rollout/rollout";
import type { Session } from "./session";
import type { State } from "./state";
import { changedSince, isRejoinDue, workerSettings } from "./worker";

async function prepareReset({ connection, secrets }: Session, { agent }: State): Promise<void> {
  if (agent?.beforeReset !== undefined && "host" in connection)
    await runBeforeReset({ script: agent.beforeReset, host: connection.host, secrets: secrets() });
}

/** Returns nothing when the join is a resource of its own. `onNewWorker` is called once one has joined. */
export async function joinStep(session: Session, state: State, onNewWorker: () => void): Promise<JoinStep | undefined> {
  const join = state.agent?.join;
  if (!join) return undefined;
  const status = await joinStatus(session.machine.transport);
  const hasWorker = status === "joined" || status === "foreign";
  const changed = changedSince(state.joinedWith, workerSettings(state));
  if (hasWorker && changed.includes("nodeName"))
    throw new Error("nodeName cannot change on a host that has joined. Destroy the FlexNode, and create it again.");
  const kind = !hasWorker ? "join" : isRejoinDue(state.cluster?.rejoins, changed) ? "rejoin" : "keep";
  return {
    kind,
    async run(): Promise<void> {
      if (kind === "rejoin") await prepareReset(session, state);
      if (kind !== "keep")
        session.progress(
          `${kind === "join" ? "joining" : "resetting the agent and joining again"}, until kubelet has its certificate`,
        );
      await joinAgent(session.machine.transport, join, kind === "rejoin");
      if (kind !== "keep") onNewWorker();
    },
  };
}

/** A worker that someone else has started is not ours to reset. */
export async function resetStep(session: Session, state: State): Promise<ResetStep | undefined> {
  if (!state.agent || !("host" in session.connection)) return undefined;
  const status = await joinStatus(session.machine.transport);
  if (status === "foreign") return undefined;
  return {
    prepare: async () => (status === "none" || status === "reset" ? undefined : prepareReset(session, state)),
    run: async () => (status === "none" ? undefined : resetAgent(session.machine.transport)),
  };
}
