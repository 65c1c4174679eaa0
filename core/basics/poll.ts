import { setTimeout as sleep } from "node:timers/promises";

/** Tells the user what the operation is waiting for. */
export type Progress = (message: string) => void;

export function deadlineIn(seconds: number): number {
  return Date.now() + seconds * 1000;
}

/** Retries until `attempt` returns a value. Returns undefined if the last try, at the deadline, returns none. */
export async function poll<T>(
  deadline: number,
  attempt: () => Promise<T | undefined>,
  pauseAfter: (waitedMs: number) => number = () => 500,
): Promise<T | undefined> {
  const start = Date.now();
  for (;;) {
    const result = await attempt();
    const left = deadline - Date.now();
    if (result !== undefined || left <= 0) return result;
    await sleep(Math.min(pauseAfter(Date.now() - start), left));
  }
}
