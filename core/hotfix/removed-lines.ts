// A package's record of the lines that it removes: for each text file, a delta from the fixed file back to the image's.
import { join } from "node:path";
import { z } from "zod";
import { isText, sha256 } from "../basics/bytes";
import { toJson } from "../basics/formats";
import { readText } from "../input/read";
import type { Change } from "./changes";
import { applySteps, findSteps } from "./delta";

export const REMOVED_LINES_FILE: string = "removed-lines.json";

const lineCount = z.int().nonnegative();
const recordSchema = z.object({
  formatVersion: z.literal("1"),
  files: z.record(z.string(), z.array(z.object({ start: lineCount, count: lineCount, text: z.string() }))),
});

export type RemovedLines = z.output<typeof recordSchema>["files"];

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
export function readRemovedLines(folder: string): RemovedLines {
  try {
    return recordSchema.parse(JSON.parse(readText(join(folder, REMOVED_LINES_FILE)))).files;
  } catch {
    return {};
  }
}

/** The image's file, if the record leads from `fixed` to exactly the bytes that have `imageDigest`. */
export function restoreImageFile(record: RemovedLines, fixed: Buffer, imageDigest: string): Buffer | undefined {
  const steps = record[keyOf(imageDigest, fixed)]?.map((step) => ({ ...step, text: Buffer.from(step.text) }));
  const restored = steps && applySteps(fixed, steps);
  return restored && sha256(restored) === imageDigest ? restored : undefined;
}
