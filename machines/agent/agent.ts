// Runs the flex agent's scripts on a host: its status, the join and the reset.
import { shellQuote } from "../../core/basics/formats";
import { maskFragments } from "../../core/preview/secrets";
import { UnsettledError } from "../errors";
import { explainNoShell } from "../no-shell";
import { runLocally } from "../folder";
import type { Transport } from "../machine";
import { joinScript, parseJoinStatus, PROBE_SCRIPT, RESET_SCRIPT } from "./scripts";
import type { Join, JoinStatus } from "./scripts";

/** A user's script that runs on this machine before a reset. */
export interface BeforeReset {
  readonly script: string;
  readonly host: string;
  /** What to hide in its output. */
  readonly secrets: readonly string[];
}

const OUTPUT_SHOWN = 4096;

export function hasLeft(status: JoinStatus | undefined): boolean {
  return status === "reset" || status === "broken";
}

export async function joinStatus(transport: Transport): Promise<JoinStatus> {
  // No agent runs in a folder.
  if (transport.root !== undefined) return "none";
  const { exitCode, stdout, stderr } = await transport.run(PROBE_SCRIPT);
  const status = parseJoinStatus(stdout);
  if (!status)
    throw new UnsettledError(
      explainNoShell(exitCode, stderr) ??
        `the host did not say whether it has joined: ${stderr.trim() || "the connection was lost"}`,
    );
  return status;
}

export async function runBeforeReset({ script, host, secrets }: BeforeReset): Promise<void> {
  const { exitCode, stdout, stderr } = await runLocally(
    `export AKS_BOOTSTRAP_HOST=${shellQuote(host)}\neval ${shellQuote(script)} </dev/null\n`,
  );
  if (exitCode === 0) return;
  const output = maskFragments((stdout + stderr).slice(-OUTPUT_SHOWN), secrets);
  throw new Error(`agent.beforeReset failed, so the node was not reset:\n${output}`);
}

/** Does nothing on a host that has joined, unless it `rejoins`: then the new release is downloaded before the reset. */
export async function joinAgent(transport: Transport, join: Join, rejoins: boolean): Promise<void> {
  const { exitCode, stderr } = await transport.run(joinScript(join, "", rejoins));
  if (exitCode !== 0) throw new Error(stderr.trim() || "the connection was lost during the join");
}

export async function resetAgent(transport: Transport): Promise<void> {
  const { exitCode, stderr } = await transport.run(RESET_SCRIPT);
  if (exitCode !== 0) throw new Error(stderr.trim() || "the connection was lost during the reset");
}
