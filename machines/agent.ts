// Runs the flex agent's scripts on a host: its status, the join and the reset.
import { AGENT_JOIN, AGENT_PROBE, AGENT_RESET } from "../applier/text";
import { shellQuote, withArguments } from "../core/basics/formats";
import { maskFragments } from "../core/preview/secrets";
import type { Agent } from "../core/rollout/agent";
import { UnsettledError } from "./errors";
import { runLocally } from "./folder";
import type { Transport } from "./machine";
import { explainNoShell } from "./no-shell";

/**
 * - `joined`: we joined the host.
 * - `failed`: our last attempt did not finish.
 * - `reset`: we joined it, and it was reset since.
 * - `broken`: we joined it, and it still has a machine, but the agent's state is gone.
 * - `foreign`: someone else started the agent.
 * - `none`: the agent was never started.
 */
const STATUSES = ["joined", "failed", "reset", "broken", "foreign", "none"] as const;
const PROCESSORS: Readonly<Record<string, "amd64" | "arm64">> = { x86_64: "amd64", aarch64: "arm64" };
const OUTPUT_SHOWN = 4096;

export interface AgentFacts {
  readonly status: (typeof STATUSES)[number];
  readonly hasWorker: boolean;
  readonly hasLeft: boolean;
  readonly processor?: "amd64" | "arm64";
}

export async function probeAgent(transport: Transport): Promise<AgentFacts> {
  // No agent runs in a folder.
  if (transport.root !== undefined) return { status: "none", hasWorker: false, hasLeft: false };
  const { exitCode, stdout, stderr } = await transport.run(`echo "#processor $(uname -m)"\n${AGENT_PROBE}`);
  const status = STATUSES.find((each) => stdout.includes(`#agent ${each}\n`));
  if (!status) {
    const cause = stderr.trim() || "the connection was lost";
    throw new UnsettledError(
      explainNoShell(exitCode, stderr) ?? `the host did not say whether it has joined: ${cause}`,
    );
  }
  return {
    status,
    hasWorker: status === "joined" || status === "foreign",
    hasLeft: status === "reset" || status === "broken",
    processor: PROCESSORS[/#processor (\w+)/.exec(stdout)?.[1] ?? ""],
  };
}

/** Runs a user's script on this machine. */
export async function runBeforeReset(script: string, host: string, secrets: readonly string[]): Promise<void> {
  const { exitCode, stdout, stderr } = await runLocally(
    `export AKS_BOOTSTRAP_HOST=${shellQuote(host)}\neval ${shellQuote(script)} </dev/null\n`,
  );
  if (exitCode === 0) return;
  const output = maskFragments((stdout + stderr).slice(-OUTPUT_SHOWN), secrets);
  throw new Error(`agent.beforeReset failed, so the node was not reset:\n${output}`);
}

async function runStep(transport: Transport, name: string, script: string): Promise<void> {
  const { exitCode, stderr } = await transport.run(script);
  if (exitCode !== 0) throw new Error(stderr.trim() || `the connection was lost during the ${name}`);
}

/** Does nothing on a host that has joined, unless it `rejoins`: then the new release is downloaded before the reset. */
export function joinAgent(transport: Transport, agent: Agent, rejoins: boolean): Promise<void> {
  const { url, amd64 = "", arm64 = "", timeoutSeconds, usesArc } = agent;
  const args = [url, amd64, arm64, String(timeoutSeconds), usesArc ? "1" : "", rejoins ? "1" : ""];
  return runStep(transport, "join", withArguments(args, AGENT_JOIN));
}

export function resetAgent(transport: Transport): Promise<void> {
  return runStep(transport, "reset", AGENT_RESET);
}
