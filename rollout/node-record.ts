// Updates a Node after a change: its labels and taints, and which config and hotfix it has.
import type { Node } from "../cluster/api";
import { adoptionPatch, planLabelChange, presentOn } from "../cluster/labels";
import type { ClusterNode } from "../cluster/node";
import { hasOurCordon } from "../cluster/node";
import { statusPatch } from "../cluster/status";
import type { HotfixRecord } from "../cluster/status";
import { notice } from "../core/basics/notices";
import type { Notice } from "../core/basics/notices";
import type { NodeState } from "../core/node/state";
import { ROLLOUT_OWNER } from "../core/plan/plan";
import type { Report } from "../core/plan/report";
import type { Change } from "./steps";

/** By each path, unit or other thing that a refresh has found to differ, how it does. */
export type Drift = Record<string, string>;

/** Which hotfix the node says that it chose. */
function hotfixOf({ lines }: Report): HotfixRecord {
  const line = lines.findLast(({ subject }) => subject === "hotfix");
  if (line?.action !== "selected") return { version: "", result: line ? "skipped" : "" };
  const [, base, patch] = line.reason.split(":");
  return { version: patch ? `${base ?? ""}.${patch}` : "unversioned", result: "applied" };
}

/** Lists what kubelet registered a Node with, while that is still known. */
export async function adoptLabels(node: ClusterNode, { previous, wanted }: Change): Promise<void> {
  const registration = wanted?.registration;
  if (registration)
    await node.update("annotate", (live) =>
      adoptionPatch(live, previous.registration ?? presentOn(live, registration)),
    );
}

/** Returns the labels and taints that were not changed, because someone else has set them. */
export async function recordChange(
  node: ClusterNode,
  { owner, previous, wanted }: Change,
  report: Report,
): Promise<Notice[]> {
  // A FlexNode with no hotfix leaves alone the one of a first boot. A pool's rollout gives that back.
  const ownsHotfix = [wanted, previous].some((each) => each?.hotfix?.sections.length) || owner.id === ROLLOUT_OWNER.id;
  let skipped: readonly string[] = [];
  await node.update("label", (live) => {
    const change = wanted?.registration && planLabelChange(live, wanted.registration);
    skipped = change?.skipped ?? [];
    const status = statusPatch(live, wanted?.digest ?? "", ownsHotfix ? hotfixOf(report) : undefined);
    const annotations = { ...change?.patch?.annotations, ...status?.annotations };
    return (change?.patch ?? status) && { ...change?.patch, annotations };
  });
  return skipped.map((message) => notice("skipped", "not-ours", message));
}

/** What an update would put right on the Node. */
export function driftOf(live: Node | undefined, { registration }: NodeState): Drift {
  const drift: Drift = {};
  if (live && hasOurCordon(live)) drift["the Node"] = "still cordoned by an update that did not finish";
  if (live && registration && planLabelChange(live, registration).patch)
    drift["the Node's labels"] = "differ in the cluster";
  return drift;
}
