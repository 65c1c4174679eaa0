// How long both SSH transports wait for a host, and how they try again.
import { setTimeout as sleep } from "node:timers/promises";
import { deadlineIn } from "../../core/basics/poll";
import { messageOf } from "../../core/basics/problems";
import { counted } from "../../core/basics/words";
import { addressOf } from "../connection";
import type { SshConnection } from "../connection";
import { FatalConnectionError, UnreachableError } from "../errors";

export const DIAL_SECONDS: number = 15;
/** A host that reboots may never close the connection. It counts as lost after this many unanswered keepalives. */
export const KEEPALIVE_COUNT: number = 6;
export const KEEPALIVE_SECONDS: number = 5;

const CONNECT_SECONDS = 180;
const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 5000;

/** Calls `connect` with longer and longer pauses, until it succeeds, fails for good, or the deadline passes. */
export async function keepTrying<T>(connection: SshConnection, connect: (deadline: number) => Promise<T>): Promise<T> {
  const deadline = deadlineIn(connection.connectTimeoutSeconds ?? CONNECT_SECONDS);
  const limit = connection.dialErrorLimit ?? -1;
  for (let attempt = 1, pause = FIRST_PAUSE_MS; ; attempt++, pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
    try {
      return await connect(deadline);
    } catch (error) {
      if (error instanceof FatalConnectionError) throw error;
      if (Date.now() + pause >= deadline || (limit >= 0 && attempt >= limit)) {
        const attempts = counted(attempt, "attempt");
        throw new UnreachableError(`${addressOf(connection)} cannot be reached (${attempts}): ${messageOf(error)}`);
      }
    }
    await sleep(pause);
  }
}
