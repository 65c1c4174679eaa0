// What happens on a host around the giving back of its files.
import { shellQuote } from "../core/plan/invocation";
import type { Report } from "../core/plan/report";
import type { Session } from "./session";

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
