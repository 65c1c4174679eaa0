// A pool whose instances are to be changed, and one of them as a rollout's target.
import type { Instance } from "../../machines/azure/instance";
import { RunCommand } from "../../machines/azure/run-command";
import type { ScaleSet } from "../../machines/azure/scale-set";
import { ClusterNode } from "../../cluster/node";
import type { Progress } from "../../core/basics/poll";
import { messageOf } from "../../core/basics/problems";
import type { FirstBootParts } from "../../core/compile/first-boot-parts";
import type { OwnedPlan } from "../../core/plan/plan";
import type { Target } from "../target";

export interface Pool extends Pick<Target, "cluster" | "confirmTimeoutSeconds" | "secrets"> {
  readonly scaleSet: ScaleSet;
  readonly plan: OwnedPlan;
  readonly image: string;
  readonly parts: FirstBootParts;
  /** What an instance that kept no record is taken to have booted with. */
  readonly assumedParts: FirstBootParts;
  readonly canary: number;
  readonly maxUnavailable: number | string;
  readonly reimage: boolean;
  /** For the pool as a whole, or for one of its instances. */
  readonly progressOf: (instance?: string) => Progress;
  readonly warnOf: (instance: string, message: string) => void;
}

export interface InstanceTarget extends Target {
  readonly machine: RunCommand;
  readonly node: ClusterNode | undefined;
}

/** However `work` ends, the command is taken off the instance. */
export async function onInstance<T>(
  pool: Pool,
  instance: Instance,
  work: (target: InstanceTarget) => Promise<T>,
): Promise<T> {
  const { scaleSet, cluster, confirmTimeoutSeconds, secrets, plan } = pool;
  const machine = new RunCommand(scaleSet, instance, confirmTimeoutSeconds + (plan.healthCheck?.timeoutSeconds ?? 0));
  const warn = (message: string): void => pool.warnOf(instance.name, message);
  const result = await work({
    machine,
    cluster: cluster && { ...cluster, nodeName: instance.name },
    node: cluster && new ClusterNode(cluster.api, instance.name),
    confirmTimeoutSeconds,
    secrets,
    progress: pool.progressOf(instance.name),
    warn,
  }).catch(async (error: unknown) => {
    await machine.remove().catch((second: unknown) => warn(messageOf(second)));
    throw error;
  });
  await machine.remove();
  return result;
}
