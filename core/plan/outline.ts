// Plans in which a file is only its digest. A dry run needs no more than that, except of a unit that is enabled.
import type { DeltaFile, Plan, StreamFile } from "./plan";
import { digestOf } from "./stream";

/** A delta that keeps and adds nothing. If it were ever applied, the result would fail its digest. */
function withoutContent(file: StreamFile): DeltaFile {
  const { path, mode, hasDefaultMode, owner, kind } = file;
  const steps = [{ start: 0, count: 0, text: Buffer.alloc(0) }];
  return { path, mode, hasDefaultMode, owner, kind, digest: digestOf(file), steps };
}

/** Leaves out the content of every file but those that `staysWhole` picks. */
export function outlineOf(plan: Plan, staysWhole: (file: StreamFile) => boolean = () => false): Plan {
  const outline = (file: StreamFile): StreamFile => (staysWhole(file) ? file : withoutContent(file));
  return {
    ...plan,
    files: plan.files.map(outline),
    sections: plan.sections.map((section) => ({ ...section, files: section.files.map(outline) })),
  };
}

/** Gives content back to the files of an outline. Those for which `contentOf` has none stay as they are. */
export function withContent<Outline extends Plan>(
  plan: Outline,
  contentOf: (file: DeltaFile) => Buffer | undefined,
): Outline {
  const files = plan.files.map((file): StreamFile => {
    if (!("steps" in file)) return file;
    const { steps: _steps, digest: _digest, ...rest } = file;
    const content = contentOf(file);
    return content ? { ...rest, content } : file;
  });
  return { ...plan, files };
}
