import { diffArrays } from "diff";
import { isText, sha256 } from "../basics/bytes";
import type { DeltaStep, PlanFile, StreamFile } from "../plan/plan";

/** Past this many changed lines a delta saves little, and finding it takes long. */
export const MAX_CHANGED_LINES: number = 5000;

/** As bash's `mapfile` splits: each line keeps its newline, and the last may have none. */
function splitLines(content: Buffer): string[] {
  return content.toString("latin1").match(/[^\n]*\n|[^\n]+/g) ?? [];
}

export function findSteps(old: Buffer, wanted: Buffer): DeltaStep[] | undefined {
  const changes = diffArrays(splitLines(old), splitLines(wanted), { maxEditLength: MAX_CHANGED_LINES });
  if (!changes) return undefined;
  const steps: DeltaStep[] = [];
  let line = 0;
  for (const { added, removed, value } of changes) {
    if (added) {
      const last = steps.pop() ?? { start: 0, count: 0, text: Buffer.alloc(0) };
      steps.push({ ...last, text: Buffer.concat([last.text, Buffer.from(value.join(""), "latin1")]) });
      continue;
    }
    if (!removed) steps.push({ start: line, count: value.length, text: Buffer.alloc(0) });
    line += value.length;
  }
  return steps;
}

export function applySteps(old: Buffer, steps: readonly DeltaStep[]): Buffer {
  const lines = splitLines(old);
  const copy = ({ start, count }: DeltaStep): Buffer =>
    Buffer.from(lines.slice(start, start + count).join(""), "latin1");
  return Buffer.concat(steps.flatMap((step) => [copy(step), step.text]));
}

/** A text file becomes its changed lines, and any other stays whole. In both cases the node checks that it has `old`. */
export function toDelta(file: PlanFile, old: Buffer | undefined): StreamFile {
  if (!old) return file;
  const { content, ...rest } = file;
  const before = sha256(old);
  const steps = isText(old) && isText(content) ? findSteps(old, content) : undefined;
  return steps?.length ? { ...rest, before, steps, digest: sha256(content) } : { ...file, before };
}
