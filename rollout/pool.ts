// A rollout's work on a pool: it looks at each instance, and then changes those that need it.
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { annotationOf, ClusterNode, hasOurCordon } from "../cluster/node";
import type { Api } from "../cluster/api";
import { notice } from "../core/basics/notices";
import type { Notice } from "../core/basics/notices";
import { deadlineIn } from "../core/basics/poll";
import { messageOf } from "../core/basics/problems";
import { firstFew, inWords } from "../core/basics/words";
import { changedParts } from "../core/compile/first-boot";
import type { Digests, NodeState } from "../core/node/state";
import { ROLLOUT_OWNER } from "../core/plan/plan";
import { changesAnything } from "../core/plan/report";
import { noticesOf } from "../core/preview/report";
import { paceOf } from "../core/rollout/policy";
import type { Pace } from "../core/rollout/policy";
import { hasImage } from "../machines/azure/instance";
import type { Instance } from "../machines/azure/instance";
import { inspectInstance } from "../machines/azure/probe";
import { RunCommand } from "../machines/azure/run-command";
import type { ScaleSet } from "../machines/azure/scale-set";
import { requireSuccess } from "../machines/outcome";
import { adoptLabels, driftOf, recordChange } from "./node-record";
import { LeftAloneError, Scheduler } from "./scheduler";
import { planFor, rollOut } from "./steps";
import type { Change } from "./steps";
import { progressOf } from "./target";
import type { Target, Terms } from "./target";

export interface Pool extends Terms {
  readonly scaleSet: ScaleSet;
  readonly api: Api | undefined;
  readonly previous: NodeState;
  readonly wanted: NodeState;
  readonly image: string;
  /** What an instance that kept no record is taken to have booted with. */
  readonly assumedParts: Digests;
  readonly reimage: boolean;
}

const names = z.array(z.string()).readonly();

/** How far a rollout has come with each instance. */
export const poolStatusSchema = z.object({
  /** By `vmId`, each instance that this rollout has finished with, and what only a reimage can bring it. */
  visited: z.record(z.string(), z.object({ name: z.string(), lacking: names })),
  /** By name, each instance that has yet to be visited, and why. */
  waiting: z.record(z.string(), z.string()),
  /** The instances whose reimage has begun, and which have not passed the health check since. */
  unchecked: names,
});

export type PoolStatus = z.output<typeof poolStatusSchema>;
export type Visit = PoolStatus["visited"][string];

/** What an instance needs. */
interface Need {
  readonly instance: Instance;
  readonly change: Change;
  /** Whether an earlier update has left its Node cordoned, or has reimaged it and not seen it pass its health check. */
  readonly isUnfinished: boolean;
  readonly lacking: readonly string[];
}

/** More would wait so long for Azure's throttle that a change could run out of time before it is confirmed. */
const MAX_CONCURRENT = 100;
const PROVISIONING_SECONDS = 1200;
const LIST_PAUSE_MS = 10_000;
/** A thousand instances may all fail or warn alike, so only so many are named. */
const NAMES_SHOWN = 3;

const REASONS = {
  stopped: "it is stopped",
  provisioning: "it is still being provisioned",
  running: "the rollout has not reached it, or has failed on it",
};

const NO_RECORD =
  "its custom data kept no record of its first boot. The files that it booted with count as the image's own, so they " +
  "stay when you take them out of the config. To remove them, reimage or replace the instance.";

export class PoolRollout {
  private readonly visited: Map<string, Visit>;
  private readonly unchecked: Set<string>;
  /** As Azure last showed each, by `vmId`. It is absent until the first listing. */
  private instances: Map<string, Instance> | undefined;
  private readonly changes: Scheduler = new Scheduler();
  private readonly timesSaid: Map<string, number> = new Map();

  constructor(
    private readonly pool: Pool,
    private readonly before: PoolStatus,
  ) {
    this.visited = new Map(Object.entries(before.visited));
    this.unchecked = new Set(before.unchecked);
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
    const progress = progressOf(this.pool.notify);
    let provisioningDeadline: number | undefined;
    for (;;) {
      const all = await this.pool.scaleSet.list();
      this.instances = new Map(all.map((instance) => [instance.vmId, instance]));
      const [due, coming] = [this.unvisited("running"), this.unvisited("provisioning")];
      if (due.length > 0) {
        progress(`looking at ${due.length} of the ${all.length} instances`);
        const needs = await this.findNeeds(due);
        if (needs.length > 0) progress(`changing ${needs.length} of the ${all.length} instances`);
        const { canary, budget } = paceOf(this.pool.policy, all.filter(({ state }) => state === "running").length);
        const pace = { canary, budget: Math.min(budget, MAX_CONCURRENT) };
        await this.onEach(needs, this.changes, pace, (need, target) => this.update(need, target));
      } else if (coming.length > 0 && Date.now() < (provisioningDeadline ??= deadlineIn(PROVISIONING_SECONDS))) {
        const awaited = coming.map(({ name }) => name);
        progress(`waiting for Azure to provision ${inWords(awaited, NAMES_SHOWN)}`);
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

  private finish({ instance: { vmId, name }, lacking }: Need, { notify }: Target, notices: readonly Notice[]): void {
    notices.forEach(notify);
    this.visited.set(vmId, { name, lacking });
    this.unchecked.delete(name);
  }

  /** A Node that is out of service comes back before another is taken out. The others go oldest first. */
  private async findNeeds(instances: readonly Instance[]): Promise<Need[]> {
    const needs = new Map<Instance, Need | undefined>();
    const items = instances.map((instance) => ({ instance }));
    await this.onEach(items, new Scheduler(), { canary: 0, budget: MAX_CONCURRENT }, async ({ instance }, target) => {
      needs.set(instance, await this.findNeed(instance, target));
      return false;
    });
    return instances
      .flatMap((each) => needs.get(each) ?? [])
      .sort((a, b) => Number(b.isUnfinished) - Number(a.isUnfinished));
  }

  /** Changes nothing on the instance. If it needs nothing, its Node is told so. */
  private async findNeed(instance: Instance, target: Target): Promise<Need | undefined> {
    const { api, image, assumedParts, reimage, secrets } = this.pool;
    const wanted = { ...this.pool.wanted, nodeName: instance.name };
    const asked = { owner: ROLLOUT_OWNER, previous: this.pool.previous, wanted };
    const plan = planFor(target, asked);
    const { dryRun, bootedWith, registration } = await inspectInstance(target.machine.transport, plan);
    const lacking = [
      ...(hasImage(instance, image) ? [] : ["image"]),
      ...changedParts(bootedWith ?? assumedParts, wanted.firstBoot?.parts ?? {}),
    ];
    const node = api && new ClusterNode(api, instance.name);
    const live = await node?.read();
    const isUnfinished = this.unchecked.has(instance.name) || (live !== undefined && hasOurCordon(live));
    const replaces = lacking.length > 0 && reimage && !instance.isProtected;
    const previous = { ...asked.previous, registration };
    const change = { ...asked, previous, replaces, needsCheck: replaces || isUnfinished };
    const need = { instance, change, isUnfinished, lacking: replaces ? [] : lacking };
    if (replaces) return need;

    const isPending = dryRun.lines.some(({ action }) => action === "pending");
    if (isPending || changesAnything(requireSuccess(dryRun, secrets)) || isUnfinished) {
      if (!bootedWith) target.notify(notice("warning", "no-boot-record", NO_RECORD));
      return need;
    }
    if (node) await adoptLabels(node, change);
    this.finish(need, target, [...noticesOf(dryRun), ...(node ? await recordChange(node, change, dryRun) : [])]);
    return undefined;
  }

  private async update(need: Need, target: Target): Promise<boolean> {
    if (need.change.replaces) this.unchecked.add(need.instance.name);
    const { hasChanged, notices } = await rollOut(target, need.change);
    this.finish(need, target, notices);
    return hasChanged;
  }

  private tell({ name }: Instance, told: Notice): void {
    const times = told.level === "progress" ? 0 : (this.timesSaid.get(told.message) ?? 0);
    this.timesSaid.set(told.message, times + 1);
    if (times <= NAMES_SHOWN)
      this.pool.notify({ ...told, message: `${times < NAMES_SHOWN ? name : "further instances"}: ${told.message}` });
  }

  /** However `work` ends, the command is taken off the instance. One that has gone or stopped meanwhile is no failure. */
  private async onInstance(instance: Instance, work: (target: Target) => Promise<boolean>): Promise<boolean> {
    const { scaleSet, policy } = this.pool;
    const seconds = policy.confirmTimeoutSeconds + (policy.healthCheck?.timeoutSeconds ?? 0);
    const machine = new RunCommand(scaleSet, instance, seconds);
    const notify = (told: Notice): void => this.tell(instance, told);
    const target = { ...this.pool, machine, notify, progress: progressOf(notify) };
    try {
      const hasChanged = await work(target);
      await machine.removeCommand();
      return hasChanged;
    } catch (error) {
      await machine
        .removeCommand()
        .catch((second: unknown) => notify(notice("warning", "command-left", messageOf(second))));
      const now = await scaleSet.refresh(instance).catch(() => instance);
      this.instances?.set(now.vmId, now);
      if (now.state !== "gone" && now.state !== "stopped")
        throw new Error(`The rollout failed on the instance ${now.name}, whose id is ${now.id}:\n${messageOf(error)}`);
      target.progress(`it is ${now.state}, so it is left out`);
      return false;
    }
  }

  private async onEach<Item extends Pick<Need, "instance">>(
    items: readonly Item[],
    scheduler: Scheduler,
    pace: Pace,
    work: (item: Item, target: Target) => Promise<boolean>,
  ): Promise<void> {
    const failures: string[] = [];
    const attempts = items.map((item) =>
      scheduler
        .run(pace, async () => ({ hasChanged: await this.onInstance(item.instance, (target) => work(item, target)) }))
        .catch((error: unknown) => error instanceof LeftAloneError || failures.push(messageOf(error))),
    );
    await Promise.all(attempts);
    if (failures.length > 0) throw new Error(firstFew(failures, NAMES_SHOWN, "It failed on # more.").join("\n\n"));
  }
}

/** Finds drift from the instances' Nodes. An instance that is reimaged on its old model gets its old config back. */
export async function findDrifted(api: Api, node: NodeState, status: PoolStatus): Promise<PoolStatus> {
  const { visited, waiting, unchecked } = status;
  const staying: Record<string, Visit> = {};
  const drifted: Record<string, string> = {};
  for (const [vmId, visit] of Object.entries(visited)) {
    const live = await new ClusterNode(api, visit.name).read();
    if (live && (annotationOf(live, "config") !== node.digest || Object.keys(driftOf(live, node)).length > 0))
      drifted[visit.name] = "its Node shows another config or other labels, or is still cordoned";
    else staying[vmId] = visit;
  }
  return { visited: staying, waiting: { ...waiting, ...drifted }, unchecked };
}
