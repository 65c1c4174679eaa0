// Reconnects to a host that may be rebooting, or may have locked us out.
import { deadlineIn, poll } from "../core/basics/poll";
import { messageOf } from "../core/basics/problems";
import { OutOfReachError } from "../machines/errors";
import { probeHost } from "../machines/probe";
import type { HostFacts } from "../machines/probe";
import type { Target } from "./target";

const FIRST_PAUSE_MS = 500;
const LONGEST_PAUSE_MS = 15_000;
/** A single hung unit keeps a boot from ever finishing, so after this long we go on instead of failing. */
const BOOT_SECONDS = 120;

/** sshd and fail2ban punish a client that keeps failing to log in. */
function pauseAfter(waitedMs: number): number {
  return Math.min(Math.max(FIRST_PAUSE_MS, waitedMs / 8), LONGEST_PAUSE_MS);
}

/**
 * Opens new connections until `attempt` has a result on a host that is not about to reboot. `what` is waited for.
 * @throws when the deadline passes first, with the last failure
 */
export async function reach<T>(
  { machine, progress }: Target,
  what: string,
  deadline: number,
  attempt: (host: HostFacts) => Promise<T | undefined> | T | undefined,
): Promise<T> {
  let failure = "";
  const result = await poll(
    deadline,
    async () => {
      try {
        await machine.reconnect();
        const host = await probeHost(machine.transport);
        failure = host.phase === "rebooting" ? ": it is still shutting down" : "";
        const found = host.phase === "rebooting" ? undefined : await attempt(host);
        if (found !== undefined) return found;
      } catch (error) {
        if (error instanceof OutOfReachError) throw error;
        failure = `: ${messageOf(error)}`;
      }
      progress(`waiting for ${what}`);
      return undefined;
    },
    pauseAfter,
  );
  if (result === undefined) throw new Error(`Gave up waiting for ${what}${failure}`);
  return result;
}

/** Waits for the boot after `formerBoot`, and for its units to have started. */
export async function awaitBoot(target: Target, formerBoot: string, deadline: number): Promise<void> {
  let bootDeadline: number | undefined;
  await reach(target, "the host to come back from its reboot", deadline, ({ bootId, phase }) => {
    if (bootId === formerBoot) return undefined;
    bootDeadline ??= Math.min(deadlineIn(BOOT_SECONDS), (Date.now() + deadline) / 2);
    return phase !== "booting" || Date.now() >= bootDeadline || undefined;
  });
}
