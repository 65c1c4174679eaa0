// Finds drift on instances that were already updated, from their Nodes. An instance that is reimaged on its old model
// gets its old config back.
import { annotationOf } from "../../cluster/annotations";
import type { Api } from "../../cluster/api";
import { ClusterNode } from "../../cluster/node";
import { configDigest } from "../../core/compile/identity";
import type { Plan } from "../../core/plan/plan";
import { driftOf } from "../node-record";
import type { PoolStatus, Visit } from "./rollout";

export async function findDrifted(
  api: Api,
  plan: Plan,
  { visited, waiting, unchecked }: PoolStatus,
): Promise<PoolStatus> {
  const digest = configDigest(plan);
  const staying: Record<string, Visit> = {};
  const drifted: Record<string, string> = {};
  for (const [vmId, visit] of Object.entries(visited)) {
    const live = await new ClusterNode(api, visit.name).read();
    if (live && (annotationOf(live, "config") !== digest || driftOf(live, plan).length > 0))
      drifted[visit.name] = "its Node shows another config or other labels, or is still cordoned";
    else staying[vmId] = visit;
  }
  return { visited: staying, waiting: { ...waiting, ...drifted }, unchecked };
}
