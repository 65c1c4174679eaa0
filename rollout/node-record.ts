// Updates a Node after a change: its labels and taints, and which config and hotfix it has.
import type { Node } from "../cluster/api";
import { adoptionPatch, planLabelChange, presentOn } from "../cluster/labels";
import type { ClusterNode } from "../cluster/node";
import { hasOurCordon } from "../cluster/node";
import { statusPatch } from "../cluster/status";
import type { HotfixRecord } from "../cluster/status";
import { configDigest, registrationOf } from "../core/compile/identity";
import { ROLLOUT_OWNER } from "../core/plan/plan";
import type { Plan } from "../core/plan/plan";
import type { Report } from "../core/plan/report";

/** Which hotfix the node says that it chose. */
function hotfixOf({ lines }: Report): HotfixRecord {
  const line = lines.findLast(({ subject }) => subject === "hotfix");
  if (line?.action !== "selected") return { version: "", result: line ? "skipped" : "" };
  const [, base, patch] = line.reason.split(":");
  return { version: patch ? `${base ?? ""}.${patch}` : "unversioned", result: "applied" };
}

/** Lists what kubelet registered a Node with, while the earlier plan is still known. */
export async function adoptLabels(node: ClusterNode, plan: Plan, former: Plan | undefined): Promise<void> {
  const wanted = registrationOf(plan);
  const registered = former && registrationOf(former);
  if (wanted) await node.update("annotate", (live) => adoptionPatch(live, registered ?? presentOn(live, wanted)));
}

/** Returns the labels and taints that were not changed, because someone else has set them. */
export async function recordChange(
  node: ClusterNode,
  plan: Plan,
  former: Plan | undefined,
  report: Report,
): Promise<readonly string[]> {
  const wanted = registrationOf(plan);
  // A FlexNode with no hotfix leaves alone the one of a first boot. A pool's rollout gives that back.
  const ownsHotfix = plan.sections.length > 0 || former?.sections.length || plan.owner?.id === ROLLOUT_OWNER.id;
  const hotfix = ownsHotfix ? hotfixOf(report) : undefined;
  const config = plan.owner?.isLeaving ? "" : configDigest(plan);
  let skipped: readonly string[] = [];
  await node.update("label", (live) => {
    const change = wanted && planLabelChange(live, wanted);
    skipped = change?.skipped ?? [];
    const status = statusPatch(live, config, hotfix);
    const annotations = { ...change?.patch?.annotations, ...status?.annotations };
    return (change?.patch ?? status) && { ...change?.patch, annotations };
  });
  return skipped;
}

/** What an update would put right on the Node, each with how it differs. */
export function driftOf(live: Node | undefined, plan: Plan): [string, string][] {
  const wanted = registrationOf(plan);
  const found: [string, string][] = [];
  if (live && hasOurCordon(live)) found.push(["the Node", "[still cordoned by an update that did not finish]"]);
  if (live && wanted && planLabelChange(live, wanted).patch)
    found.push(["the Node's labels", "[differ in the cluster]"]);
  return found;
}
