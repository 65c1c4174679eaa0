// Taking a Node out of service for a change, and putting it back when the change has failed.
import { drain } from "../cluster/drain";
import { hasOurCordon } from "../cluster/node";
import type { ClusterNode } from "../cluster/node";
import { awaitReady } from "../cluster/ready";
import { deadlineIn } from "../core/basics/poll";
import { messageOf } from "../core/basics/problems";
import { UnsettledError } from "../machines/errors";
import type { ClusterSettings, Target } from "./target";

/** An error for a node that may no longer match Pulumi's state, so that the next update returns to it. */
export function unfinished({ name }: ClusterNode, ...errors: readonly unknown[]): UnsettledError {
  const advice = `If the Node ${name} was cordoned for this, it still is. Run the same command again to finish.`;
  return new UnsettledError([...errors.map(messageOf), advice].join("\n"));
}

/** Runs `work`, which changes nothing when it fails, on a Node that has been drained. */
export async function drainOrUncordon(
  { progress }: Target,
  cluster: ClusterSettings,
  node: ClusterNode,
  work?: () => Promise<void>,
): Promise<void> {
  try {
    await drain(node, cluster.drain, progress);
    await work?.();
  } catch (error) {
    await node.uncordon().catch((second: unknown) => Promise.reject(unfinished(node, error, second)));
    throw new Error(`${messageOf(error)}\nNo file was changed, and we left no cordon on the Node.`);
  }
}

/** After a change that failed. Pods come back only to a Node that is known to work again. */
export async function failAndUncordon(
  target: Target,
  node: ClusterNode,
  wasReady: boolean,
  error: unknown,
): Promise<never> {
  if (error instanceof UnsettledError) throw unfinished(node, error);
  try {
    const live = await node.read();
    if (wasReady || (live && hasOurCordon(live)))
      await awaitReady(node, { deadline: deadlineIn(target.confirmTimeoutSeconds) }, target.progress);
    await node.uncordon();
  } catch (second) {
    throw unfinished(node, error, second);
  }
  throw error;
}
