// Trying again until a deadline.
import { DelegateBackoff, handleWhen, handleWhenResult, retry } from "cockatiel";
import type { Policy } from "cockatiel";

/** Tells the user what the operation is waiting for. */
export type Progress = (message: string) => void;

/** The milliseconds to wait before the next try. */
type Pause = (waitedMs: number) => number;

export function deadlineIn(seconds: number): number {
  return Date.now() + seconds * 1000;
}

/** Repeats `attempt` for as long as `policy` handles its outcome. No pause reaches past the deadline. */
function repeat<T>(policy: Policy, deadline: number, attempt: () => Promise<T>, pauseAfter: Pause): Promise<T> {
  const start = Date.now();
  const backoff = new DelegateBackoff(() =>
    Math.max(0, Math.min(pauseAfter(Date.now() - start), deadline - Date.now())),
  );
  return retry(policy, { backoff }).execute(() => attempt());
}

/** Retries until `attempt` returns a value. Returns undefined if the last try, at the deadline, returns none. */
export function poll<T>(
  deadline: number,
  attempt: () => Promise<T | undefined>,
  pauseAfter: Pause = () => 500,
): Promise<T | undefined> {
  const policy = handleWhenResult((result) => result === undefined && Date.now() < deadline);
  return repeat(policy, deadline, attempt, pauseAfter);
}

/** Retries while `attempt` throws an error that may pass. Throws any other at once, and the last one at the deadline. */
export function retryErrors<T>(
  deadline: number,
  attempt: () => Promise<T>,
  isTransient: (error: Error) => boolean,
  pauseAfter: Pause,
): Promise<T> {
  const policy = handleWhen((error) => isTransient(error) && Date.now() < deadline);
  return repeat(policy, deadline, attempt, pauseAfter);
}
