// The scripts that join a host to the cluster, report its status, and reset it. Their source is in applier/agent.
import { AGENT_JOIN, AGENT_PROBE, AGENT_RESET } from "../../applier/text";
import { shellQuote } from "../../core/basics/formats";

export interface Join {
  /** The archive's URL, where `{arch}` stands for amd64 or arm64. */
  readonly url: string;
  readonly amd64?: string;
  readonly arm64?: string;
  readonly timeoutSeconds: number;
  readonly usesArc: boolean;
}

/** `installation` is only there to make the script differ, and so run again, for a host that was rebuilt or reset. */
export function joinScript(
  { url, amd64 = "", arm64 = "", timeoutSeconds, usesArc }: Join,
  installation: string,
  rejoins: boolean = false,
): string {
  const args = [url, amd64, arm64, String(timeoutSeconds), usesArc ? "1" : "", rejoins ? "1" : ""];
  return `# installation ${installation}\nset -- ${args.map(shellQuote).join(" ")}\n${AGENT_JOIN}`;
}

export const PROBE_SCRIPT: string = AGENT_PROBE;
export const RESET_SCRIPT: string = AGENT_RESET;

/**
 * - `joined`: we joined the host.
 * - `failed`: our last attempt did not finish.
 * - `reset`: we joined it, and it was reset since.
 * - `broken`: we joined it, and it still has a machine, but the agent's state is gone.
 * - `foreign`: someone else started the agent.
 * - `none`: the agent was never started.
 */
const STATUSES = ["joined", "failed", "reset", "broken", "foreign", "none"] as const;
export type JoinStatus = (typeof STATUSES)[number];

/** Finds the probe's answer among whatever a login shell printed. */
export function parseJoinStatus(output: string): JoinStatus | undefined {
  return STATUSES.find((status) => output.includes(`#agent ${status}\n`));
}
