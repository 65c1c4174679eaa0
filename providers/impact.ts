// What a preview says that an update will do to a host. Only a provider gets to see what the host has now.
import { NODE_PATHS } from "../core/basics/node-paths";
import { fieldAt } from "../core/basics/tree";
import { impactOf } from "../core/compile/impact";
import type { Impact, Situation } from "../core/compile/impact";
import { EMPTY_PLAN } from "../core/plan/plan";
import { unpackPlan } from "./packed-plans";
import type { Properties } from "./properties";
import { actionsOf } from "./state";
import type { State } from "./state";
import { leaveImpact } from "./this-run";
import { changedSince, isRejoinDue, joinedWith, workerSettings } from "./worker";

function agentStep(state: State | undefined, news: Properties, draft: string): Situation["further"] {
  if (news.agent === undefined) return undefined;
  if (!state?.agent || state.drifted.includes(NODE_PATHS.flexJoined))
    return { effect: "joins the cluster", drains: false };
  const release = fieldAt(news, "agent", "release");
  const agent = typeof release === "string" ? { release } : undefined;
  const changed = changedSince(joinedWith(state), workerSettings({ plan: draft, agent }));
  const rejoins = fieldAt(news, "cluster", "rejoins") === true;
  return isRejoinDue(rejoins, changed) ? { effect: "resets the agent to join again", drains: true } : undefined;
}

function impactOnHost(state: State | undefined, news: Properties, draft: string): Impact {
  // A host that was skipped, left in the middle of a change, or is at a new address may not have the plan that is stored for it.
  const had = state && !state.unreachable && !state.isUnsettled && state.address === news.address ? state : undefined;
  const before = had ? { ...unpackPlan(had.plan), actions: actionsOf(had) } : EMPTY_PLAN;
  return impactOf(before, unpackPlan(draft), {
    hasCluster: news.cluster !== undefined,
    isFolder: fieldAt(news, "connection", "root") !== undefined,
    isUnknown: !had,
    drifted: had?.drifted.filter((subject) => subject !== NODE_PATHS.flexJoined),
    further: agentStep(state, news, draft),
  });
}

/**
 * Leaves the impact in a file for the program, which sums up a fleet's hosts in one line. `state` is absent for a new
 * host.
 */
export function reportImpact(state: State | undefined, news: Properties): void {
  if (news.unreachable !== true) leaveImpact(news, (draft) => impactOnHost(state, news, draft));
}
