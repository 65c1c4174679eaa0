// A plan as people read it.
import { isText } from "../basics/bytes";
import type { Masker } from "./secrets";
import { showPlaceholders } from "../basics/marks";
import { MASK } from "../basics/token";
import type { DeltaFile, Plan, Section, StreamFile } from "../plan/plan";
import { digestOf } from "../plan/stream";

export function deltaAsText({ steps }: DeltaFile): string {
  const kept = (start: number, count: number): string =>
    count > 0 ? `[lines ${start + 1} to ${start + count} of the image's file]\n` : "";
  return steps.map(({ start, count, text }) => kept(start, count) + text.toString()).join("");
}

export function showContent(file: StreamFile, mask: Masker): string {
  if (file.kind === "secret-file") return MASK;
  if ("steps" in file) return mask(deltaAsText(file));
  if (!isText(file.content)) return `[binary, ${file.content.length} bytes, sha256 ${digestOf(file)}]`;
  return mask(showPlaceholders(file.content.toString()));
}

export function allFiles({ files, sections }: Plan): StreamFile[] {
  return [...files, ...sections.flatMap((section) => section.files)];
}

export function showSection({ distros, base, patch, digest, files }: Section): string {
  const version = patch ? `${base ?? ""}.${patch}` : base && `for image ${base}`;
  const delivery = files.some((file) => file.before) ? "delta" : "inline";
  return [version, `on ${distros.join(", ")}`, digest ? `by url, sha256 ${digest}` : delivery]
    .filter(Boolean)
    .join("; ");
}

/** All that a plan says besides its files. */
export function showSettings({ settings, sections }: Plan, mask: Masker): Record<string, string> {
  const shown = { ...settings, hotfix: sections.map(showSection).join("\n") };
  return Object.fromEntries(
    Object.entries(shown).flatMap(([name, value]) => (value ? [[name, mask(showPlaceholders(value))]] : [])),
  );
}
