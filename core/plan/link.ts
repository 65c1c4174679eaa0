// The applier has one source, whose optional parts are marked `# only: PART`. Custom data is short of room, so it
// carries only the parts that its plan can reach. A running node is sent all but the migration.
import { APPLIER_PIECES } from "../../applier/text";
import { allFiles } from "./plan";
import type { Plan } from "./plan";

export const PARTS = [
  // Every run but a first boot: a dry run, a health check, a hold, a destroy and the recovery unit.
  "update",
  "migration",
  "hotfix",
  "download",
  "delta",
  "accounts",
  "disabling",
  "controller",
] as const;

export type Part = (typeof PARTS)[number];

export function link(parts: readonly Part[]): string {
  const pieces = APPLIER_PIECES.filter(({ needs }) => needs.every((part) => parts.includes(part)));
  return pieces.map(({ text }) => text).join("");
}

/** Only the parts that a first boot with this plan can reach. What it will download is not known, and may be any file. */
export function bootApplier(plan: Plan): string {
  const files = allFiles(plan);
  const downloads = plan.hotfix?.download !== undefined;
  const isNeeded: Record<Part, boolean> = {
    update: false,
    migration: false,
    hotfix: downloads || plan.sections.length > 0,
    download: downloads,
    delta: downloads || files.some((file) => "steps" in file || file.before !== undefined),
    accounts: downloads || files.some(({ owner }) => owner !== undefined),
    disabling: plan.units.some(({ state }) => ["disable", "mask", "unmask"].includes(state)),
    controller: plan.controller !== undefined,
  };
  return link(PARTS.filter((part) => isNeeded[part]));
}
