// Brings all of a pool's instances up to date: looks at each, and then changes those that need it, wave by wave.
import { setTimeout as sleep } from "node:timers/promises";
import { Semaphore } from "async-mutex";
import type { Instance } from "../../machines/azure/instance";
import { deadlineIn } from "../../core/basics/poll";
import { messageOf } from "../../core/basics/problems";
import { waveSize } from "../waves";
import { assessInstance, updateInstance } from "./instance";
import type { Assessment } from "./instance";
import type { Pool } from "./pool";

/** An instance that this rollout has finished with. */
export interface Visit {
  readonly name: string;
  /** What only a reimage can bring it. */
  readonly lacking: readonly string[];
}

/** How far a rollout has come with each instance. */
export interface PoolStatus {
  /** By `vmId`. */
  readonly visited: Readonly<Record<string, Visit>>;
  /** By name, each instance that has yet to be visited, and why. */
  readonly waiting: Readonly<Record<string, string>>;
  /** The names of the instances whose reimage has begun, and which have not passed the health check since. */
  readonly unchecked: readonly string[];
}

/** More would wait so long for Azure's throttle that a change could run out of time before it is confirmed. */
const MAX_CONCURRENT = 100;
const PROVISIONING_SECONDS = 1200;
const LIST_PAUSE_MS = 10_000;
const FAILURES_SHOWN = 3;
const NAMES_SHOWN = 3;

const REASONS = {
  stopped: "it is stopped",
  provisioning: "it is still being provisioned",
  running: "the rollout has not reached it, or has failed on it",
};

export class PoolRollout {
  private readonly visited: Map<string, Visit>;
  /** As Azure last showed each, by `vmId`. It is absent until the first listing. */
  private instances: Map<string, Instance> | undefined;
  private readonly unchecked: Set<string>;
  private canariesLeft: number;

  constructor(
    private readonly pool: Pool,
    private readonly before: PoolStatus,
  ) {
    this.visited = new Map(Object.entries(before.visited));
    this.unchecked = new Set(before.unchecked);
    this.canariesLeft = pool.canary;
  }

  /** The progress so far, which is also valid after a failure. */
  get status(): PoolStatus {
    if (!this.instances) return this.before;
    const present = [...this.visited].filter(([vmId]) => (this.instances?.get(vmId)?.state ?? "gone") !== "gone");
    const waiting = this.unvisited().flatMap(({ name, state }) =>
      state === "gone" ? [] : [[name, REASONS[state]] as const],
    );
    const unchecked = waiting.map(([name]) => name).filter((name) => this.unchecked.has(name));
    return { visited: Object.fromEntries(present), waiting: Object.fromEntries(waiting), unchecked };
  }

  /** Lists the instances again after each round, so that one that has appeared meanwhile is caught. */
  async run(): Promise<void> {
    const progress = this.pool.progressOf();
    let provisioningDeadline: number | undefined;
    for (;;) {
      this.instances = new Map((await this.pool.scaleSet.list()).map((instance) => [instance.vmId, instance]));
      const [due, coming] = [this.unvisited("running"), this.unvisited("provisioning")];
      if (due.length > 0) {
        progress(`looking at ${due.length} of the ${this.instances.size} instances`);
        await this.change(await this.assess(due));
      } else if (coming.length > 0 && Date.now() < (provisioningDeadline ??= deadlineIn(PROVISIONING_SECONDS))) {
        const names = coming.slice(0, NAMES_SHOWN).map(({ name }) => name);
        progress(`waiting for Azure to provision ${names.join(", ")}`);
        await sleep(LIST_PAUSE_MS);
      } else {
        return;
      }
    }
  }

  private unvisited(state?: Instance["state"]): Instance[] {
    const all = [...(this.instances?.values() ?? [])];
    return all.filter((instance) => !this.visited.has(instance.vmId) && (state ?? instance.state) === instance.state);
  }

  private markVisited({ instance: { vmId, name }, lacking }: Assessment): void {
    this.visited.set(vmId, { name, lacking });
    this.unchecked.delete(name);
  }

  /** An instance that needs nothing proves nothing, so it must not be taken for a canary, or take a place in a wave. */
  private async assess(instances: readonly Instance[]): Promise<Assessment[]> {
    const assessments = await this.onEach(
      instances.map((instance) => ({ instance })),
      async ({ instance }) => {
        const assessment = await assessInstance(this.pool, instance, this.unchecked.has(instance.name));
        if (assessment.work === "nothing") this.markVisited(assessment);
        return assessment;
      },
    );
    // A Node that is out of service comes back before another is taken out.
    return [
      ...assessments.filter(({ isUnfinished }) => isUnfinished),
      ...assessments.filter(({ isUnfinished }) => !isUnfinished),
    ].filter(({ work }) => work !== "nothing");
  }

  private async change(assessments: readonly Assessment[]): Promise<void> {
    const running = [...(this.instances?.values() ?? [])].filter(({ state }) => state === "running");
    const size = Math.min(waveSize(this.pool.maxUnavailable, running.length), MAX_CONCURRENT);
    const progress = this.pool.progressOf();
    for (const queue = [...assessments]; queue.length > 0;) {
      const wave = queue.splice(0, this.canariesLeft > 0 ? Math.min(this.canariesLeft, size) : size);
      progress(`changing ${wave.length} of the ${wave.length + queue.length} instances that are left`);
      await this.onEach(wave, async (assessment) => {
        if (assessment.work === "reimage") this.unchecked.add(assessment.instance.name);
        await updateInstance(this.pool, assessment);
        this.markVisited(assessment);
        this.canariesLeft--;
      });
    }
  }

  /**
   * After a failure, lets running work finish and starts no more. An instance that has gone or stopped meanwhile is
   * no failure, and has no result.
   */
  private async onEach<Item extends Pick<Assessment, "instance">, T>(
    items: readonly Item[],
    work: (item: Item) => Promise<T>,
  ): Promise<T[]> {
    const slots = new Semaphore(MAX_CONCURRENT);
    const failures: string[] = [];
    const attempt = async (item: Item): Promise<T[]> => {
      try {
        return failures.length > 0 ? [] : [await work(item)];
      } catch (error) {
        const now = await this.pool.scaleSet.refresh(item.instance).catch(() => item.instance);
        this.instances?.set(now.vmId, now);
        if (now.state === "gone" || now.state === "stopped")
          this.pool.progressOf(now.name)(`it is ${now.state}, so it is left out`);
        else
          failures.push(`The rollout failed on the instance ${now.name}, whose id is ${now.id}:\n${messageOf(error)}`);
        return [];
      }
    };
    const results = await Promise.all(items.map((item) => slots.runExclusive(() => attempt(item))));
    if (failures.length === 0) return results.flat();
    const more = failures.length > FAILURES_SHOWN ? [`It failed on ${failures.length - FAILURES_SHOWN} more.`] : [];
    throw new Error([...failures.slice(0, FAILURES_SHOWN), ...more].join("\n\n"));
  }
}
