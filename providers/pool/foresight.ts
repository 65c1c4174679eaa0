// What a rollout will do to a pool's instances, from its state and its inputs alone. These may hold marks for unknown values.
import { isDeepStrictEqual } from "node:util";
import { isMarked } from "../../core/basics/marks";
import { warningIf } from "../../core/basics/notices";
import type { Notice } from "../../core/basics/notices";
import { counted, inWords } from "../../core/basics/words";
import { asksTheSame } from "../../core/node/state";
import { changedAtFirstBoot, effect, impactOf } from "../../core/preview/impact";
import { describePace } from "../../core/rollout/policy";
import type { Visit } from "../../rollout/pool";
import type { ReportedImpact } from "../run";
import type { PoolInputs, PoolState } from "./state";

/** Whether an instance that was done under `state` is done under `inputs`. */
export function keepsVisits(state: PoolState, inputs: PoolInputs): boolean {
  const [was, is] = [state, inputs].map(({ scaleSetId, node, image, reimage, kubeconfig }) => [
    [scaleSetId, node.digest, node.firstBoot?.parts, image],
    [reimage, kubeconfig === undefined],
  ]);
  // What an unfinished update has left is no part of what it asked for.
  const paths = new Set(inputs.node.files.map(({ path }) => path));
  const files = state.node.files.filter(({ path }) => paths.has(path));
  const asked = { ...state.node, files, units: inputs.node.units };
  return isDeepStrictEqual(was, is) && asksTheSame(asked, inputs.node);
}

/** An instance records only which part it lacks, and `stale` has the fields behind the provisioner's. */
export function namesOf({ lacking }: Visit, stale: readonly string[]): string[] {
  const fields = stale.filter((name) => name.includes("."));
  return lacking.flatMap((part) => (part === "provisioner" && fields.length > 0 ? fields : part));
}

/** What only a reimage can bring, each with whether that is certain. A second change may be taking the first one back. */
export function changedSince(state: PoolState, inputs: PoolInputs): Map<string, boolean> {
  const changed = changedAtFirstBoot(state.node, inputs.node);
  if (inputs.image !== state.image) changed.set("image", !isMarked(inputs.image));
  for (const name of changed.keys()) if (state.stale.includes(name) && !state.needsRetry) changed.set(name, false);
  return changed;
}

/** With `reimage`, the instances also get the earlier changes that they lack. */
function reimageCauses(state: PoolState, inputs: PoolInputs): Map<string, boolean> {
  const lacking = keepsVisits(state, inputs)
    ? []
    : Object.values(state.visited).flatMap((visit) => namesOf(visit, state.stale));
  const earlier = [...lacking, ...(state.needsRetry ? state.stale : [])];
  return new Map([...earlier.map((name) => [name, true] as const), ...changedSince(state, inputs)]);
}

/** `state` is absent when the rollout is new, and nothing is known yet of the instances. */
export function impactOnPool(state: PoolState | undefined, inputs: PoolInputs): ReportedImpact | undefined {
  const isFinishing = state !== undefined && keepsVisits(state, inputs);
  if (isFinishing && !state.needsRetry) return undefined;
  const isUnsure = !state || state.needsRetry || state.scaleSetId !== inputs.scaleSetId;
  const causes = state && inputs.reimage ? reimageCauses(state, inputs) : new Map<string, boolean>();
  const reason = causes.size > 0 ? `for the changed ${inWords([...causes.keys()])}` : "";
  const reimages = inputs.reimage && (causes.size > 0 || isUnsure);
  const left = isFinishing ? Object.keys(state.waiting).length : 0;
  const which =
    left > 0 ? `the ${counted(left, "instance")} that ${left === 1 ? "is" : "are"} left` : "the running instances";
  const impact = impactOf(state?.node, inputs.node, {
    hasCluster: inputs.kubeconfig !== undefined,
    isUnsure,
    missed: state && !inputs.reimage ? [...changedSince(state, inputs).keys()] : [],
    further: reimages ? [effect("reimage", [...causes.values()].includes(true), reason)] : [],
  });
  return { ...impact, where: `on ${which}, ${describePace(inputs.policy.canary, inputs.policy.maxUnavailable)}` };
}

export function warningsOfUpdate(state: PoolState | undefined, inputs: PoolInputs): Notice[] {
  if (!inputs.reimage) {
    const missed = state ? inWords([...changedSince(state, inputs).keys()]) : "";
    const advice = "which only a reimage can bring. Set rollout.reimage, or replace them yourself.";
    const message = `the running instances will not get the changed ${missed}, ${advice}`;
    return warningIf(missed, "needs-reimage", [], message);
  }
  const causes = state && [...reimageCauses(state, inputs).keys()];
  const which = causes ? `lack the changed ${inWords(causes)}` : "booted with another image or first-boot config";
  const message = `any running instances that ${which} will be drained and reimaged. All data on their OS disks will be lost.`;
  return warningIf(!causes || causes.length > 0, "reimage", [], message);
}
