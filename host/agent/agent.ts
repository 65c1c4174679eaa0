// Asking after a host's flex agent, and resetting it.
import { parseJoinStatus, PROBE_SCRIPT, RESET_SCRIPT } from "./scripts";
import type { JoinStatus } from "./scripts";
import { shellQuote } from "../../core/plan/invocation";
import { UnsettledError } from "../../providers/session";
import type { Session } from "../../providers/session";
import { runLocally } from "../transports/local";

export async function joinStatus(session: Session): Promise<JoinStatus> {
  // No agent runs in a folder.
  if (session.root !== undefined) return "none";
  const { stdout, stderr } = await session.run(PROBE_SCRIPT);
  const status = parseJoinStatus(stdout);
  if (!status)
    throw new UnsettledError(
      `the host did not say whether it has joined: ${stderr.trim() || "the connection was lost"}`,
    );
  return status;
}

export async function resetAgent(session: Session, host: string, beforeReset: string | undefined): Promise<void> {
  const status = await joinStatus(session);
  if (status === "none" || status === "foreign") return;
  if (beforeReset && status !== "reset") {
    const { exitCode, stdout, stderr } = await runLocally(
      `export AKS_BOOTSTRAP_HOST=${shellQuote(host)}\neval ${shellQuote(beforeReset)} </dev/null\n`,
    );
    if (exitCode !== 0) throw new Error(`agent.beforeReset failed, so the node was not reset:\n${stdout}${stderr}`);
  }
  const { exitCode, stderr } = await session.run(RESET_SCRIPT);
  if (exitCode !== 0) throw new Error(stderr.trim() || "the connection was lost during the reset");
}
