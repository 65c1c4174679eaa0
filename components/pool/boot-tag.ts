// Azure never returns custom data, so a tag records its digests. A preview reads the tag to tell what will change.
import { counted } from "../../core/basics/words";
import type { Compilation } from "../../core/compile/masked";
import { listingDigest, packageDigest } from "../../core/preview/listing";
import type { LiveScaleSet } from "./live";

export const BOOT_TAG: string = "aks-bootstrap-boot";
/** Azure's limit. */
export const MAX_TAGS: number = 50;

export function bootTagOf(compilation: Compilation): string {
  return `config ${listingDigest(compilation)}, applier ${packageDigest(compilation)}`;
}

/** If the pool has a rollout, a changed config gets no line here, because the rollout prints its own. */
export function impactOfCustomData(wanted: string, live: LiveScaleSet | undefined, hasRollout: boolean): string[] {
  const had = live?.tags?.[BOOT_TAG];
  const hasNoRoom = had === undefined && Object.keys(live?.tags ?? {}).length >= MAX_TAGS;
  if (!live || had === wanted || hasNoRoom) return [];
  const [hadConfig, config] = [had, wanted].map((tag) => tag?.split(",")[0]);
  if (hadConfig === config) return ["new instances get this release's applier; running instances need nothing"];
  if (hasRollout) return [];
  const count = live.sku?.capacity ?? 0;
  const missed = `${counted(count, "running instance")} will not get this, because the pool has no rollout`;
  return [`changes the custom data of new instances${count > 0 ? `; ${missed}` : ""}`];
}
