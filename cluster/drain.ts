// Empties a Node, as `kubectl drain` does. The rules for which pods it takes, and their order, are kubectl's.
import { deadlineIn, poll } from "../core/basics/poll";
import type { Progress } from "../core/basics/poll";
import { firstFew } from "../core/basics/words";
import type { DrainOptions } from "../core/rollout/drain";
import { hasStatus } from "./api";
import type { Api, Pod } from "./api";
import type { ClusterNode } from "./node";
import { isSilent } from "./ready";

type Verdict = "evict" | "leave" | { readonly refusal: string };

function nameOf({ metadata }: Pod): string {
  return `${metadata?.namespace ?? ""}/${metadata?.name ?? ""}`;
}

/** Whether the pod should have been gone more than `seconds` ago. */
function isOverdue({ metadata }: Pod, seconds: number | undefined): boolean {
  const due = metadata?.deletionTimestamp;
  return seconds !== undefined && due !== undefined && Date.now() - due.getTime() > seconds * 1000;
}

async function listPods({ api, name }: ClusterNode, { podSelector }: DrainOptions): Promise<Pod[]> {
  const { items } = await api.call(`list the pods of the Node ${name}`, ({ core }) =>
    core.listPodForAllNamespaces({ fieldSelector: `spec.nodeName=${name}`, labelSelector: podSelector }),
  );
  return items;
}

async function judge({ api }: ClusterNode, pod: Pod, options: DrainOptions): Promise<Verdict> {
  const { namespace = "", ownerReferences = [], annotations = {} } = pod.metadata ?? {};
  const controller = ownerReferences.find((owner) => owner.controller);
  const hasFinished = pod.status?.phase === "Succeeded" || pod.status?.phase === "Failed";
  if (isOverdue(pod, options.skipWaitForDeleteTimeoutSeconds)) return "leave";
  if (controller?.kind === "DaemonSet" && !hasFinished) {
    const { name } = controller;
    const daemonSet = await api.find(`read the DaemonSet ${namespace}/${name}`, ({ apps }) =>
      apps.readNamespacedDaemonSet({ namespace, name }),
    );
    if (daemonSet)
      return options.ignoreDaemonSets ? "leave" : { refusal: "belongs to a DaemonSet; set drain.ignoreDaemonSets" };
    if (!options.force) return { refusal: "belongs to a DaemonSet that is gone; set drain.force to evict it for good" };
  }
  if ("kubernetes.io/config.mirror" in annotations) return "leave";
  if (hasFinished) return "evict";
  if (pod.spec?.volumes?.some(({ emptyDir }) => emptyDir) && !options.deleteEmptyDirData)
    return { refusal: "has an emptyDir volume; set drain.deleteEmptyDirData to lose its data" };
  return controller || options.force ? "evict" : { refusal: "has no controller; set drain.force to evict it for good" };
}

/** @throws when any pod may not be evicted, naming each */
async function choosePods(node: ClusterNode, options: DrainOptions): Promise<Pod[]> {
  const pods = await listPods(node, options);
  const judged = await Promise.all(pods.map(async (pod) => ({ pod, verdict: await judge(node, pod, options) })));
  const refusals = judged.flatMap(({ pod, verdict }) =>
    typeof verdict === "string" ? [] : `  the pod ${nameOf(pod)} ${verdict.refusal}`,
  );
  if (refusals.length > 0)
    throw new Error([`The Node ${node.name} cannot be drained, so no pod was evicted:`, ...refusals].join("\n"));
  return judged.filter(({ verdict }) => verdict === "evict").map(({ pod }) => pod);
}

/** A pod that is being evicted. */
interface Leaving {
  readonly pod: Pod;
  /** Why it has not been evicted. Absent once it has. */
  obstacle?: string;
  retryAt: number;
}

const RETRY_SECONDS = 5;
const PODS_SHOWN = 3;

/** Returns what blocks the eviction for now, if anything does. */
async function evict(api: Api, pod: Pod, options: DrainOptions): Promise<string | undefined> {
  const { namespace = "", name = "", uid } = pod.metadata ?? {};
  // A StatefulSet gives a new pod the same name, and that one must be left alone.
  const deleteOptions = { gracePeriodSeconds: options.gracePeriodSeconds, preconditions: { uid } };
  const eviction = { apiVersion: "policy/v1", kind: "Eviction", metadata: { namespace, name }, deleteOptions };
  try {
    await api.find<unknown>(`evict the pod ${nameOf(pod)}`, ({ core }) =>
      options.disableEviction
        ? core.deleteNamespacedPod({ namespace, name, body: deleteOptions })
        : core.createNamespacedPodEviction({ namespace, name, body: eviction }),
    );
    return undefined;
  } catch (error) {
    if (hasStatus(error, 429)) return error.causes.map(({ message }) => message).join(" ");
    if (hasStatus(error, 409)) return "it has changed meanwhile";
    if (hasStatus(error, 403) && error.causes.some(({ reason }) => reason === "NamespaceTerminating"))
      return "its namespace is being deleted";
    throw error;
  }
}

async function stillThere(node: ClusterNode, leaving: readonly Leaving[], options: DrainOptions): Promise<Leaving[]> {
  // A pod's labels may change while it stops.
  const pods = await listPods(node, { ...options, podSelector: undefined });
  // Only kubelet can end a pod. If kubelet is silent, waiting would block the repair of a broken node.
  const isStuck = pods.some((pod) => isOverdue(pod, 0)) && isSilent(await node.read());
  const skipAfterSeconds = isStuck ? 0 : options.skipWaitForDeleteTimeoutSeconds;
  const present = new Set(pods.filter((pod) => !isOverdue(pod, skipAfterSeconds)).map(({ metadata }) => metadata?.uid));
  return leaving.filter(({ pod }) => present.has(pod.metadata?.uid));
}

function describe({ pod, obstacle = "it is still stopping" }: Leaving): string {
  return `the pod ${nameOf(pod)}: ${obstacle}`;
}

/** Cordons the Node, and returns once its pods are gone. It leaves the Node cordoned, even when it fails. */
export async function drain(node: ClusterNode, options: DrainOptions, progress: Progress): Promise<void> {
  const deadline = deadlineIn(options.timeoutSeconds);
  progress(`draining the Node ${node.name}`);
  await node.cordon();
  let leaving = (await choosePods(node, options)).map((pod): Leaving => ({ pod, retryAt: 0 }));

  const isEmpty = await poll(deadline, async () => {
    const due = leaving.filter(({ retryAt }) => retryAt <= Date.now());
    const evictions = due.map(async (each) => {
      each.obstacle = await evict(node.api, each.pod, options);
      each.retryAt = each.obstacle === undefined ? Infinity : deadlineIn(RETRY_SECONDS);
    });
    // No eviction may still be under way when a failure uncordons the Node.
    await Promise.allSettled(evictions);
    await Promise.all(evictions);
    leaving = await stillThere(node, leaving, options);
    if (leaving.length === 0) return true;
    progress(`waiting for ${firstFew(leaving.map(describe), PODS_SHOWN, "and # more").join("; ")}`);
    return undefined;
  });
  if (isEmpty) return;
  const heading = `The Node ${node.name} was not drained within drain.timeoutSeconds (${options.timeoutSeconds}):`;
  throw new Error([heading, ...leaving.map((each) => `  ${describe(each)}`)].join("\n"));
}
