// Which of a hotfix source's files a node is offered. The node makes the final choice: see applier/hotfix/choose.sh.
import { existsSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { AKS_DISTROS } from "../basics/distros";
import type { AksDistro, Distro } from "../basics/distros";
import { isMarked } from "../basics/marks";
import { warning } from "../basics/notices";
import type { Notice } from "../basics/notices";
import { refuse } from "../basics/problems";
import { refuseFile } from "../input/read";
import type { PlanFile, Section, StreamFile } from "../plan/plan";
import type { HotfixSpec } from "../spec/hotfix";
import type { Spec } from "../spec/schema";
import { findChangedLines } from "./changed-lines";
import { Channel, POINTER_FILE } from "./channel";
import { appliesTo, formatVersion, HotfixPackage, MARKER_FILE, parseVersion, warningOf } from "./package";
import { readPayload } from "./payload";
import type { Version } from "./package";

export type HotfixSource = PlanFile[] | HotfixPackage | Channel;

/** Tells a payload file, a package folder and a channel folder apart. */
export function loadHotfix(path: string): HotfixSource {
  if (!existsSync(path) || !statSync(path).isDirectory()) return readPayload(resolve(path));
  if (existsSync(join(path, POINTER_FILE))) return new Channel(path);
  if (existsSync(join(path, MARKER_FILE))) return new HotfixPackage(path);
  return refuseFile(path, `has neither a channel's ${POINTER_FILE} nor a package's marker file, ${MARKER_FILE}`);
}

export interface SelectedHotfix {
  /** Whole files, for the spec's distro. */
  readonly own?: Section<PlanFile>;
  /** `own` as custom data carries it. */
  readonly delivered?: Section;
  /** Whole files for every distro, for a host that picks by its own os-release. Reads the other payloads when called. */
  readonly everyDistro: () => readonly Section<PlanFile>[];
  /**
   * For the files of `own`, by path: unified-diff hunks against the image's file, each line ending in a newline. The text
   * is empty if the two are the same, and a path is absent if the image's file is not known. Reads the package when called.
   */
  readonly changedLines: () => ReadonlyMap<string, string>;
  readonly warnings: readonly Notice[];
}

export const NO_HOTFIX: SelectedHotfix = { everyDistro: () => [], changedLines: () => new Map(), warnings: [] };

const ANY_DISTRO: readonly Distro[] = [...AKS_DISTROS, "other"];

/** A hotfix with no version of its own is taken to be for the image that the spec names. */
function packageSection(pack: HotfixPackage, distro: AksDistro, image?: Version): Section<PlanFile> {
  return { distros: [distro], base: image?.base, ...pack.version, files: pack.files(distro) };
}

function packageSections(pack: HotfixPackage, image?: Version): Section<PlanFile>[] {
  return AKS_DISTROS.filter((distro) => pack.has(distro)).map((distro) => packageSection(pack, distro, image));
}

/** Every active hotfix in a source. The node picks one by its own distro and image version. */
export function offerAll(source: HotfixSource): Section<PlanFile>[] {
  if (Array.isArray(source)) return [{ distros: ANY_DISTRO, files: source }];
  const packages = source instanceof Channel ? source.current.map((version) => source.packageOf(version)) : [source];
  return packages.filter((pack) => pack.isActive()).flatMap((pack) => packageSections(pack));
}

function withoutKept<File extends StreamFile>(section: Section<File>, { customImage }: Spec): Section<File> {
  return { ...section, files: section.files.filter(({ kind }) => !customImage || kind !== "stock-file") };
}

function fromPayload(files: readonly PlanFile[], spec: Spec, hotfix: HotfixSpec): SelectedHotfix {
  if (hotfix.delivery !== "inline") refuse("needs a package or a channel made by `hotfix build`", ["delivery"]);
  // A payload names no distro, so a node skips it only if it is a known distro other than the spec's.
  const distros = spec.distro === "other" ? ANY_DISTRO : [spec.distro, "other"];
  const section = { distros, base: parseVersion(spec.imageVersion)?.base, files };
  const own = withoutKept(section, spec);
  return { ...NO_HOTFIX, own, delivered: own, everyDistro: () => [section] };
}

function deliver(pack: HotfixPackage, distro: AksDistro, own: Section, { delivery }: HotfixSpec): Section {
  switch (delivery) {
    case "inline":
      return own;
    case "delta":
      return { ...own, files: pack.stream(distro, "delta").files };
    case "url":
      if (!pack.version)
        refuse("must be a channel, or a package folder named by its version, with delivery: url", ["path"]);
      return { ...own, files: [], digest: pack.stream(distro, "plan").digest };
  }
}

function recordedWarnings(pack: HotfixPackage, distro: AksDistro, { files }: Section): Notice[] {
  return (pack.record()?.warnings ?? [])
    .filter(({ path, distros }) => distros.includes(distro) && files.some((file) => file.path === path))
    .map((caveat) => warningOf(caveat, ["hotfix"]));
}

function fromPackage(pack: HotfixPackage, distro: AksDistro, spec: Spec, hotfix: HotfixSpec): SelectedHotfix {
  const image = parseVersion(spec.imageVersion);
  const own = withoutKept(packageSection(pack, distro, image), spec);
  const skipped = image && pack.version && !appliesTo(pack.version, image) ? formatVersion(pack.version) : undefined;
  return {
    own,
    delivered: withoutKept(deliver(pack, distro, own, hotfix), spec),
    everyDistro: () => packageSections(pack, image),
    changedLines: () => findChangedLines(pack, distro, own.files),
    warnings: skipped
      ? [warning("no-hotfix", ["hotfix", "path"], `is version ${skipped}, which a node of this imageVersion skips`)]
      : recordedWarnings(pack, distro, own),
  };
}

function whyNone(source: Channel | HotfixPackage, isRetired: boolean): Notice {
  if (isRetired || !(source instanceof Channel))
    return warning("no-hotfix", ["hotfix", "path"], "has only a hotfix that is not active, so nodes get none");
  const offered = source.current.map(formatVersion).join(", ") || "none";
  const message = `fits no hotfix in the channel, so nodes get none; the channel has ${offered}`;
  return warning("no-hotfix", ["imageVersion"], message);
}

/** For a preview in which `imageVersion` is unknown: lists the files of every current version, with unknown content. */
function fromUnknownVersion(channel: Channel, distro: AksDistro, imageVersion: string): SelectedHotfix {
  const offered = offerAll(channel).filter(({ distros }) => distros.includes(distro));
  const byPath = new Map(offered.flatMap((section) => section.files).map((file) => [file.path, file]));
  const files = Array.from(byPath.values(), (file) => ({ ...file, content: Buffer.from(imageVersion) }));
  const own = { distros: [distro], base: imageVersion, files };
  return { ...NO_HOTFIX, own, delivered: own, everyDistro: () => [own] };
}

export function selectHotfix(spec: Spec, hotfix: HotfixSpec, source: HotfixSource): SelectedHotfix {
  const { distro, imageVersion = "" } = spec;
  if (Array.isArray(source)) return fromPayload(source, spec, hotfix);
  if (distro === "other") refuse("must be a single payload file with distro: other", ["path"]);
  if (source instanceof Channel && isMarked(imageVersion)) return fromUnknownVersion(source, distro, imageVersion);

  const image = (): Version =>
    parseVersion(imageVersion) ?? refuse("is a channel, so the spec needs imageVersion", ["path"]);
  const pack = source instanceof Channel ? source.packageFor(image()) : source;
  if (pack?.isActive()) return fromPackage(pack, distro, spec, hotfix);
  if (hotfix.required && !hotfix.follow) refuse("is set, but no hotfix is active for this image", ["required"]);
  // A node that follows the channel asks it again at boot.
  return { ...NO_HOTFIX, warnings: hotfix.follow ? [] : [whyNone(source, pack !== undefined)] };
}
