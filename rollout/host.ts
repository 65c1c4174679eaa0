// A rollout's work on one host: its connection, its flex agent, and what a refresh finds on it.
import { existsSync } from "node:fs";
import { NODE_PATHS } from "../core/basics/node-paths";
import { notChecked, notice } from "../core/basics/notices";
import type { Notice } from "../core/basics/notices";
import type { Digests, NodeState } from "../core/node/state";
import { AGENT_VERSION, compareWorker } from "../core/node/worker";
import type { RunMode } from "../core/plan/invocation";
import type { Owner } from "../core/plan/plan";
import { EXIT } from "../core/plan/report";
import type { ReportLine } from "../core/plan/report";
import type { Agent } from "../core/rollout/agent";
import type { Connection } from "../core/rollout/connection";
import { joinAgent, probeAgent, resetAgent, runBeforeReset } from "../machines/agent";
import { inspect } from "../machines/applier";
import { openHost } from "../machines/host";
import { requireSuccess } from "../machines/outcome";
import { probeHost } from "../machines/probe";
import type { KnownKeys } from "../machines/ssh/builtin";
import { driftOf } from "./node-record";
import type { Drift } from "./node-record";
import { planFor, rollOut } from "./steps";
import type { AgentStep, Outcome } from "./steps";
import { nodeOf, openApi, progressOf } from "./target";
import type { Target, Terms } from "./target";

export interface Host extends Terms {
  readonly owner: Owner;
  readonly connection: Connection;
  readonly agent?: Agent;
}

/** What a rollout learns of a host, and needs the next time. */
export interface HostRecord {
  knownKeys: KnownKeys;
  /** Whether its agent is known to have joined. */
  hasJoined: boolean;
  /** The settings that its flex worker got when it joined. */
  joinedWith: Digests;
}

function isDrift({ action, reason }: ReportLine): boolean {
  return action === "action"
    ? reason === "start" || reason === "stop"
    : ["applied", "pending", "refused"].includes(action);
}

export class HostRollout {
  /** `record` is kept up to date, so it is also valid after a failure. */
  constructor(
    private readonly host: Host,
    private readonly record: HostRecord,
  ) {}

  change(previous: NodeState, wanted: NodeState): Promise<Outcome> {
    return this.connected("apply", async (target) => {
      const agent = await this.joinStep(target, wanted);
      const outcome = await rollOut(target, { owner: this.host.owner, previous, wanted, agent });
      return { ...outcome, notices: [...outcome.notices, ...(await this.noteWorker(target, wanted))] };
    });
  }

  /** Returns nothing for a folder that is gone. */
  async remove(previous: NodeState): Promise<Outcome | undefined> {
    const { connection, owner } = this.host;
    if (!("host" in connection) && !existsSync(connection.root)) return undefined;
    return this.connected("apply", async (target) =>
      rollOut(target, { owner, previous, wanted: undefined, agent: await this.resetStep(target) }),
    );
  }

  /** Drift is whatever a dry run would change or refuse, an agent that has left, and what the Node lacks. */
  findDrift(node: NodeState): Promise<Drift> {
    const { owner, agent, secrets } = this.host;
    return this.connected("dry-run", async (target) => {
      const { transport } = target.machine;
      const report = await inspect(transport, planFor(target, { owner, previous: node, wanted: node }));
      if (report.exitCode !== EXIT.refused) requireSuccess(report, secrets);
      const drift: Drift = {};
      for (const { subject, reason } of report.lines.filter(isDrift))
        drift[subject] = reason === "created" ? "missing on the host" : "differs on the host";
      if (agent && (await probeAgent(transport)).hasLeft)
        drift[NODE_PATHS.flexJoined] = "missing on the host: its agent was reset";
      return { ...drift, ...(await this.driftInCluster(target, node)) };
    });
  }

  private async driftInCluster({ api, machine, notify }: Target, node: NodeState): Promise<Drift> {
    try {
      return api ? driftOf(await nodeOf(api, node, await probeHost(machine.transport)).read(), node) : {};
    } catch (error) {
      notify(notChecked("its Node", error));
      return { "the Node": "could not be checked" };
    }
  }

  private async connected<T>(mode: RunMode, work: (target: Target) => Promise<T>): Promise<T> {
    const { connection, kubeconfig, notify } = this.host;
    const api = await openApi(kubeconfig);
    const machine = await openHost(connection, this.record.knownKeys, mode);
    this.record.knownKeys = machine.knownKeys;
    try {
      return await work({ ...this.host, machine, api, progress: progressOf(notify) });
    } finally {
      machine.transport.close();
    }
  }

  private async prepareReset(): Promise<void> {
    const { agent, connection, secrets } = this.host;
    if (agent?.beforeReset !== undefined && "host" in connection)
      await runBeforeReset(agent.beforeReset, connection.host, secrets);
  }

  private async joinStep(target: Target, wanted: NodeState): Promise<AgentStep | undefined> {
    const { agent } = this.host;
    if (!agent) return undefined;
    const { hasWorker } = await probeAgent(target.machine.transport);
    const { changed, rejoinsFor } = compareWorker(this.record.joinedWith, wanted, agent, target.api !== undefined);
    if (hasWorker && changed.includes("nodeName"))
      throw new Error("nodeName cannot change on a host that has joined. Destroy the FlexNode, and create it again.");
    const rejoins = hasWorker && rejoinsFor.length > 0;
    const kind = rejoins ? "rejoin" : hasWorker ? "keep" : "join";
    return {
      kind,
      prepare: async () => (rejoins ? this.prepareReset() : undefined),
      run: async (): Promise<void> => {
        if (kind !== "keep") {
          this.record.hasJoined = false;
          target.progress(
            `${rejoins ? "resetting the agent and joining again" : "joining"}, until kubelet has its certificate`,
          );
        }
        await joinAgent(target.machine.transport, agent, rejoins);
        if (kind === "keep") return;
        this.record.joinedWith = {};
        await this.noteWorker(target, wanted);
      },
    };
  }

  /** A worker that someone else has started is not ours to reset. */
  private async resetStep({ machine }: Target): Promise<AgentStep | undefined> {
    const status = this.host.agent && (await probeAgent(machine.transport)).status;
    if (status === undefined || status === "foreign") return undefined;
    return {
      kind: "reset",
      prepare: async () => (status === "none" || status === "reset" ? undefined : this.prepareReset()),
      run: async () => (status === "none" ? undefined : resetAgent(machine.transport)),
    };
  }

  /** Records what the worker has, and returns the settings that it has missed. */
  private async noteWorker({ api, machine }: Target, wanted: NodeState): Promise<Notice[]> {
    const { agent } = this.host;
    const found = wanted.worker && (await probeAgent(machine.transport));
    const kept = found?.hasWorker ? this.record.joinedWith : {};
    const { changed, missed } = compareWorker(kept, wanted, agent, api !== undefined);
    const release = found?.processor && !changed.includes(AGENT_VERSION) ? agent?.[found.processor] : undefined;
    this.record.hasJoined = found?.hasWorker === true;
    this.record.joinedWith = { ...wanted.worker, ...kept, ...(release && { [AGENT_VERSION]: release }) };
    return missed.map((name) =>
      notice("skipped", "read-at-join", `${name}: not applied, since it is read only when the host joins`),
    );
  }
}
