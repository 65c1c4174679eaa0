// What a preview says that a rollout will do to each of a pool's running instances.
import { impactOf } from "../../core/compile/impact";
import { EMPTY_PLAN } from "../../core/plan/plan";
import { storedActions, unpackPlan } from "../packed-plans";
import { UNKNOWN_VALUE } from "../properties";
import type { Properties } from "../properties";
import { leaveImpact } from "../this-run";
import type { PoolState } from "./state";
import { changedAtFirstBoot, reimages } from "./warnings";

/**
 * `state` is absent when the rollout is new. If the pool is new too, its instances boot with the config, so there is
 * no line.
 */
export function reportImpact(state: PoolState | undefined, news: Properties): void {
  if (!state && news.scaleSetId === UNKNOWN_VALUE) return;
  leaveImpact(news, (draft) => {
    // An instance that the last update did not reach may have any earlier config.
    const had = state?.isUnsettled === false ? state : undefined;
    const before = had ? { ...unpackPlan(had.plan), actions: storedActions(had) } : EMPTY_PLAN;
    const stale = state ? changedAtFirstBoot(state, news) : [];
    return impactOf(before, unpackPlan(draft), {
      hasCluster: news.kubeconfig !== undefined,
      isUnknown: !had,
      missed: reimages(news) ? [] : stale,
      further: stale.length > 0 && reimages(news) ? { effect: "reimages the OS disk", drains: true } : undefined,
    });
  });
}
