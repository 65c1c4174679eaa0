// What a package changes in the image's files, for previews. The new side of each diff is always the payload itself.
import { join } from "node:path";
import { structuredPatch } from "diff";
import { z } from "zod";
import { isText, sha256 } from "../basics/bytes";
import type { AksDistro } from "../basics/distros";
import { parseJson, toJson, toLines } from "../basics/formats";
import { unlessRefused } from "../basics/problems";
import { readText } from "../input/read";
import type { PlanFile } from "../plan/plan";
import type { Change } from "./changes";
import { applySteps, findSteps, MAX_CHANGED_LINES } from "./delta";
import type { HotfixPackage } from "./package";

/** A package's record of the lines that it removes: for each text file, a delta from the fixed file back to the image's. */
export const REMOVED_LINES_FILE: string = "removed-lines.json";

const lineCount = z.int().nonnegative();
const recordSchema = z.object({
  formatVersion: z.literal("1"),
  files: z.record(z.string(), z.array(z.object({ start: lineCount, count: lineCount, text: z.string() }))),
});

type RemovedLines = z.output<typeof recordSchema>["files"];

/** Files are named by their two digests, so distros that share a fix share its entry. */
function keyOf(imageDigest: string, fixed: Buffer): string {
  return `${imageDigest}..${sha256(fixed)}`;
}

export function renderRemovedLines(changes: readonly Change[]): string {
  const files: RemovedLines = {};
  for (const { old, file } of changes) {
    if (!old || !isText(old) || !isText(file.content)) continue;
    const steps = findSteps(file.content, old);
    if (steps) files[keyOf(sha256(old), file.content)] = steps.map((step) => ({ ...step, text: step.text.toString() }));
  }
  return toJson({ formatVersion: "1", files });
}

/** Only previews use the record, so one that is missing, damaged or too new counts as empty and blocks no deployment. */
function readRemovedLines(folder: string): RemovedLines {
  const record = unlessRefused(() => parseJson(readText(join(folder, REMOVED_LINES_FILE))));
  return recordSchema.safeParse(record).data?.files ?? {};
}

/** The image's file, if the record leads from `fixed` to exactly the bytes that have `imageDigest`. */
function restoreImageFile(record: RemovedLines, fixed: Buffer, imageDigest: string): Buffer | undefined {
  const steps = record[keyOf(imageDigest, fixed)]?.map((step) => ({ ...step, text: Buffer.from(step.text) }));
  const restored = steps && applySteps(fixed, steps);
  return restored && sha256(restored) === imageDigest ? restored : undefined;
}

const CONTEXT_LINES = 2;

function toHunks(old: Buffer, fixed: Buffer): string | undefined {
  const options = { context: CONTEXT_LINES, maxEditLength: MAX_CHANGED_LINES };
  const hunks = structuredPatch("", "", old.toString(), fixed.toString(), "", "", options)?.hunks;
  const texts = hunks?.map(({ oldStart, oldLines, newStart, newLines, lines }) =>
    toLines(
      `@@ -${oldLines === 0 ? 0 : oldStart},${oldLines} +${newStart},${newLines} @@`,
      // The library adds "\ No newline at end of file", which is no line of either file.
      ...lines.filter((line) => !line.startsWith("\\")),
    ),
  );
  return texts?.join("");
}

export function findChangedLines(
  pack: HotfixPackage,
  distro: AksDistro,
  files: readonly PlanFile[],
): ReadonlyMap<string, string> {
  // A package that was made or edited by hand has no stream that matches it, and so no known base.
  const deltas = unlessRefused(() => pack.stream(distro, "delta").files) ?? [];
  const record = readRemovedLines(pack.folder);
  const changed = new Map<string, string>();
  for (const { path, content } of files) {
    const delta = deltas.find((file) => file.path === path);
    const old = delta?.before && restoreImageFile(record, content, delta.before);
    const hunks = old ? toHunks(old, content) : undefined;
    if (hunks !== undefined) changed.set(path, hunks);
  }
  return changed;
}
