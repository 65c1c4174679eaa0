// How long both SSH transports wait for a host, and how they try again.
import { deadlineIn, retryErrors } from "../../core/basics/poll";
import { messageOf } from "../../core/basics/problems";
import { counted } from "../../core/basics/words";
import { addressOf } from "../../core/rollout/connection";
import type { SshConnection } from "../../core/rollout/connection";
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
  let attempts = 0;
  const attempt = (): Promise<T> => {
    attempts++;
    return connect(deadline);
  };
  const pause = (): number => Math.min(FIRST_PAUSE_MS * 2 ** (attempts - 1), LONGEST_PAUSE_MS);
  // A try with no time left would only hide the last real failure behind a timeout.
  const mayRetry = (error: Error): boolean =>
    !(error instanceof FatalConnectionError) && Date.now() + pause() < deadline && (limit < 0 || attempts < limit);
  try {
    return await retryErrors(deadline, attempt, mayRetry, pause);
  } catch (error) {
    if (error instanceof FatalConnectionError) throw error;
    const tried = counted(attempts, "attempt");
    throw new UnreachableError(`${addressOf(connection)} cannot be reached (${tried}): ${messageOf(error)}`);
  }
}
