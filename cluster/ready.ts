// Whether a Node works. It goes on showing Ready for most of a minute after its kubelet has stopped, so after a change
// only a new heartbeat counts. Heartbeats are compared with each other, never with a clock.
import { poll } from "../core/basics/poll";
import type { Progress } from "../core/basics/poll";
import { ApiUnreachableError } from "./api";
import type { Node } from "./api";
import type { ClusterNode } from "./node";

interface Wait {
  readonly deadline: number;
  /** Whether a heartbeat from before this wait will do. */
  readonly isUnchanged?: boolean;
  /** The id of a boot that is over. kubelet reports the new one together with its conditions. */
  readonly previousBoot?: string;
}

type Condition = NonNullable<NonNullable<Node["status"]>["conditions"]>[number];

function readyCondition(node: Node | undefined): Condition | undefined {
  return node?.status?.conditions?.find(({ type }) => type === "Ready");
}

export function isReady(node: Node | undefined): boolean {
  return readyCondition(node)?.status === "True";
}

/** The cluster has stopped hearing from its kubelet. */
export function isSilent(node: Node | undefined): boolean {
  return (readyCondition(node)?.status ?? "Unknown") === "Unknown";
}

/** The Lease is read first, so that the Node is no older than its renewal. */
async function observe(target: ClusterNode): Promise<{ node: Node | undefined; beats: (number | undefined)[] }> {
  const { api, name } = target;
  const lease = await api.find(`read the Lease of the Node ${name}`, ({ coordination }) =>
    coordination.readNamespacedLease({ name, namespace: "kube-node-lease" }),
  );
  const node = await target.read();
  const times = [lease?.spec?.renewTime, readyCondition(node)?.lastHeartbeatTime];
  return { node, beats: times.map((time) => time && new Date(time).getTime()) };
}

/** @throws when the deadline passes first, saying what was last seen */
export async function awaitReady(target: ClusterNode, wait: Wait, progress: Progress): Promise<void> {
  let firstBeats: (number | undefined)[] | undefined;
  const whyNot = async (): Promise<string | undefined> => {
    const { node, beats } = await observe(target);
    const before = (firstBeats ??= beats);
    if (!node) return "it has not registered";
    if (!isReady(node)) return `it is not Ready (${readyCondition(node)?.message ?? "no status yet"})`;
    if (wait.previousBoot && node.status?.nodeInfo?.bootID === wait.previousBoot)
      return "its kubelet has not reported since the reboot";
    const isNew = beats.some((beat, index) => beat !== undefined && beat !== before[index]);
    return isNew || wait.isUnchanged ? undefined : "its kubelet has sent no heartbeat since the change";
  };

  let reason: string | undefined;
  const ready = await poll(wait.deadline, async () => {
    reason = await whyNot().catch((error: unknown) => {
      if (error instanceof ApiUnreachableError) return error.message;
      throw error;
    });
    if (reason === undefined) return true;
    progress(`waiting for the Node ${target.name}: ${reason}`);
    return undefined;
  });
  if (!ready) throw new Error(`The Node ${target.name} was not Ready in time: ${reason ?? ""}.`);
}
