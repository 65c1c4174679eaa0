// Warnings about a pool's instances, for previews and updates. The engine shows what a provider prints.
import { fieldAt } from "../../core/basics/tree";
import { changedParts } from "../../core/compile/first-boot-parts";
import type { PoolStatus } from "../../rollout/pool/rollout";
import { UNKNOWN_VALUE } from "../properties";
import type { Properties } from "../properties";
import { outputsOf, readParts } from "./state";
import type { PoolInputs, PoolState } from "./state";

const NAMES_SHOWN = 5;
const DISKS_ARE_LOST = "All data on their OS disks will be lost.";

export function labelOf({ pool }: Pick<PoolInputs, "pool">): string {
  return `NodePool "${pool}"`;
}

export function warn(inputs: Pick<PoolInputs, "pool">, message: string): void {
  console.warn(`warning: ${labelOf(inputs)}: ${message}`);
}

export function reimages(inputs: Properties): boolean {
  return fieldAt(inputs, "options", "reimage") === true;
}

/** Nothing is known yet of the instances of a scale set that exists already. */
export function warnOfFirstRollout(news: Properties): void {
  if (!reimages(news) || news.scaleSetId === UNKNOWN_VALUE) return;
  warn(
    { pool: String(news.pool) },
    `any running instances that booted with another image or first-boot config will be drained and reimaged. ${DISKS_ARE_LOST}`,
  );
}

/** What only a reimage can bring. Instances may lack an earlier change too, which they get once `reimage` is turned on. */
export function changedAtFirstBoot(state: PoolState, news: Properties): string[] {
  const changed = new Set([
    ...(news.image === state.image ? [] : ["image"]),
    ...changedParts(state.parts, readParts(news) ?? state.parts),
    ...(reimages(news) ? Object.values(state.visited).flatMap(({ lacking }) => lacking) : []),
  ]);
  return [...changed];
}

export function warnOfReimage(state: PoolState, news: Properties): void {
  const list = changedAtFirstBoot(state, news).join(", ");
  if (list === "") return;
  warn(
    state,
    reimages(news)
      ? `the running instances will be drained and reimaged, for the changed ${list}. ${DISKS_ARE_LOST}`
      : `the running instances will not get the changed ${list}, which only a reimage can bring. Set rollout.reimage, or replace them yourself.`,
  );
}

export function warnOfBehind(state: PoolState, status: PoolStatus): void {
  const behind = Object.entries(outputsOf(status).behind).map(([name, reason]) => `\n  ${name}: ${reason}`);
  const more =
    behind.length > NAMES_SHOWN ? `\n  and ${behind.length - NAMES_SHOWN} more; see the output \`behind\`` : "";
  if (behind.length > 0) warn(state, `some instances are behind:${behind.slice(0, NAMES_SHOWN).join("")}${more}`);
}
