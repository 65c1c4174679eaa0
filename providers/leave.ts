// What happens on a host around the giving back of its files.
import { shellQuote } from "../core/plan/invocation";
import type { Report } from "../core/plan/report";
import { PROBE_SCRIPT, RESET_SCRIPT } from "./agent";
import type { Session } from "./session";
import { runLocally } from "./transports/local";

export async function resetAgent(session: Session, host: string, beforeReset: string | undefined): Promise<void> {
  const probe = await session.run(PROBE_SCRIPT);
  if (probe.exitCode === undefined) throw new Error("the connection was lost before the reset");
  if (!probe.stdout.includes("#joined")) return;
  if (beforeReset) {
    const { exitCode, stdout, stderr } = await runLocally(
      `export AKS_BOOTSTRAP_HOST=${shellQuote(host)}\neval ${shellQuote(beforeReset)} </dev/null\n`,
    );
    if (exitCode !== 0) throw new Error(`agent.beforeReset failed, so the node was not reset:\n${stdout}${stderr}`);
  }
  const { exitCode, stderr } = await session.run(RESET_SCRIPT);
  if (exitCode !== 0) throw new Error(stderr.trim() || "the connection was lost during the reset");
}

/**
 * Stops the services whose unit files we have just removed, and restarts `running` ones. This is
 * outside the transaction, because a service that fails must not keep a host from being given back.
 */
export async function settleServices(session: Session, { lines }: Report, running: readonly string[]): Promise<void> {
  const applied = lines.filter(({ action, subject }) => action === "applied" && !subject.endsWith("/ledger"));
  const removed = applied.flatMap(({ subject, reason }) =>
    reason === "removed" ? (/^\/etc\/systemd\/system\/([^/]+\.service)$/.exec(subject)?.[1] ?? []) : [],
  );
  // A unit of ours may only have hidden the image's own, which then lives on.
  const commands = [
    ...removed
      .map(shellQuote)
      .map((unit) => `systemctl cat -- ${unit} || { systemctl stop -- ${unit}; systemctl disable -- ${unit}; }`),
    ...(applied.length > 0 ? running : []).map((unit) => `systemctl --no-block try-restart -- ${shellQuote(unit)}`),
  ];
  if (session.root !== undefined || commands.length === 0) return;
  await session.run(`[[ -d /run/systemd/system ]] && {\n${commands.join("\n")}\n} &>/dev/null </dev/null\n`);
}
