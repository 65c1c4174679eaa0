// Plans as they pass through the engine and stand in its state.
import { gunzip, gzip, sha256 } from "../core/basics/bytes";
import { MAX_STREAM_BYTES } from "../core/basics/limits";
import { memoiseLatest } from "../core/basics/memoise";
import { actionsOnLeaving } from "../core/plan/actions";
import { outlineOf } from "../core/plan/outline";
import { EMPTY_PLAN } from "../core/plan/plan";
import type { Action, Plan } from "../core/plan/plan";
import { decodePlan, encodePlan } from "../core/plan/stream";

export function packPlan(plan: Plan): string {
  return gzip(encodePlan(plan)).toString("base64");
}

/** An update reads its old plan and its new one several times, and a fleet's hosts mostly share them. */
export const unpackPlan: (packed: string) => Plan = memoiseLatest((packed) =>
  decodePlan(gunzip(Buffer.from(packed, "base64"), MAX_STREAM_BYTES).toString("latin1")),
);

/** A plan and its outline have the same digest. */
export function digestOfPlan(plan: Plan): string {
  return sha256(encodePlan(outlineOf(plan)));
}

export const digestOfPacked: (packed: string) => string = memoiseLatest((packed) => digestOfPlan(unpackPlan(packed)));

/** A packed plan, and the actions of the files that have left it, packed as a plan of their own. */
export interface PackedPlans {
  readonly plan: string;
  readonly formerActions?: string;
}

/** The actions of every file that a node may hold. */
export function storedActions({ plan, formerActions }: PackedPlans): Action[] {
  return [...unpackPlan(plan).actions, ...(formerActions ? unpackPlan(formerActions).actions : [])];
}

/** What to keep as `formerActions` until an update to `plan` has given the other files back. */
export function packFormerActions(earlier: readonly Action[], plan: string): string {
  return packPlan({ ...EMPTY_PLAN, actions: actionsOnLeaving(earlier, unpackPlan(plan)) });
}
