// Decides when each node of a fleet or pool may start.
import type { Pace } from "../core/rollout/policy";

export const ONE_AT_A_TIME: Pace = { canary: 0, budget: 1 };

/** The work never started, because earlier work has failed. */
export class LeftAloneError extends Error {}

/** Only a node that has changed counts as a canary. */
export interface Done {
  readonly hasChanged: boolean;
}

interface Waiting {
  readonly pace: Pace;
  start(): void;
  refuse(error: Error): void;
}

/** It waits only for work that has started, so it never waits for a resource that the engine is holding back. */
export class Scheduler {
  private readonly queue: Waiting[] = [];
  private running: number = 0;
  private changed: number = 0;
  private hasFailed: boolean = false;

  /** `refusal` is the error for the work that a failure keeps from starting. */
  constructor(private readonly refusal: string = "") {}

  /** Runs `work` in its turn. */
  async run<T extends Done>(pace: Pace, work: () => Promise<T>): Promise<T> {
    await new Promise<void>((start, refuse) => {
      this.queue.push({ pace, start, refuse });
      this.admit();
    });
    try {
      const done = await work();
      if (done.hasChanged) this.changed++;
      return done;
    } catch (error) {
      this.hasFailed = true;
      throw error;
    } finally {
      this.running--;
      this.admit();
    }
  }

  private hasRoom({ canary, budget }: Pace): boolean {
    const canariesLeft = canary - this.changed;
    return this.running < (canariesLeft > 0 ? Math.min(canariesLeft, budget) : budget);
  }

  private admit(): void {
    if (this.hasFailed) for (const waiting of this.queue.splice(0)) waiting.refuse(new LeftAloneError(this.refusal));
    while (this.queue[0] && this.hasRoom(this.queue[0].pace)) {
      this.running++;
      this.queue.shift()?.start();
    }
  }
}
