// Which of a Node's pods a drain takes. The rules and their order are kubectl's.
import type { Pod } from "./api";
import type { DrainOptions } from "../core/rollout/drain";
import type { ClusterNode } from "./node";

type Verdict = "evict" | "leave" | { readonly refusal: string };

export function nameOf({ metadata }: Pod): string {
  return `${metadata?.namespace ?? ""}/${metadata?.name ?? ""}`;
}

/** Whether the pod should have been gone more than `seconds` ago. */
export function isOverdue({ metadata }: Pod, seconds: number | undefined): boolean {
  const due = metadata?.deletionTimestamp;
  return seconds !== undefined && due !== undefined && Date.now() - due.getTime() > seconds * 1000;
}

export async function listPods({ api, name }: ClusterNode, { podSelector }: DrainOptions): Promise<Pod[]> {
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
export async function choosePods(node: ClusterNode, options: DrainOptions): Promise<Pod[]> {
  const pods = await listPods(node, options);
  const judged = await Promise.all(pods.map(async (pod) => ({ pod, verdict: await judge(node, pod, options) })));
  const refusals = judged.flatMap(({ pod, verdict }) =>
    typeof verdict === "string" ? [] : `  the pod ${nameOf(pod)} ${verdict.refusal}`,
  );
  if (refusals.length > 0)
    throw new Error([`The Node ${node.name} cannot be drained, so no pod was evicted:`, ...refusals].join("\n"));
  return judged.filter(({ verdict }) => verdict === "evict").map(({ pod }) => pod);
}
