// A channel: a pointer file that names the current versions, and one package folder for each version.
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { compareText } from "../basics/bytes";
import { AKS_DISTROS } from "../basics/distros";
import { toJson } from "../basics/formats";
import { memoise } from "../basics/memoise";
import { refuse } from "../basics/problems";
import { parse } from "../input/validate";
import { YamlDocument } from "../input/yaml";
import type { Section } from "../plan/plan";
import { encodeHosted } from "../plan/stream";
import { imageVersion } from "../spec/fields";
import { appliesTo, formatVersion, HotfixPackage, MARKER_FILE, parseVersion, streamName } from "./package";
import type { Version } from "./package";

export const POINTER_FILE: string = "hotfix.json";

const pointerSchema = z.strictObject({
  version: z.literal("").or(imageVersion).optional(),
  hotfixes: z.record(z.string().regex(/^\d{6}\.\d{2}$/), imageVersion).default({}),
});

function readCurrent(file: string): Version[] {
  const { version, hotfixes } = YamlDocument.read(file).interpret((value) => parse(pointerSchema, value));
  const mapped = Object.entries(hotfixes);
  // `version` is used only when `hotfixes` is empty.
  if (mapped.length === 0) return [parseVersion(version) ?? []].flat();
  return mapped.flatMap(([base, text]) => (text.startsWith(`${base}.`) ? (parseVersion(text) ?? []) : []));
}

export class Channel {
  /** The version that each image base gets. */
  readonly current: readonly Version[];
  readonly exists: boolean;
  private readonly packageAt: (folder: string) => HotfixPackage = memoise((folder) => new HotfixPackage(folder));

  constructor(readonly folder: string) {
    const pointer = join(folder, POINTER_FILE);
    this.exists = existsSync(pointer);
    this.current = this.exists ? readCurrent(pointer) : [];
  }

  packageOf(version: Version): HotfixPackage {
    return this.packageAt(join(this.folder, formatVersion(version)));
  }

  packageFor(image: Version): HotfixPackage | undefined {
    const version = this.current.find((candidate) => appliesTo(candidate, image));
    return version && this.packageOf(version);
  }

  /** Every version that has a folder, retired ones too. */
  builtFor(base: string): Version[] {
    const names = existsSync(this.folder) ? readdirSync(this.folder) : [];
    return names.flatMap((name) => parseVersion(name) ?? []).filter((version) => version.base === base);
  }
}

const INDEX_FILE = "index.txt";

function replaceFile(file: string, text: string): void {
  if (existsSync(file) && readFileSync(file, "utf8") === text) return;
  writeFileSync(`${file}.tmp`, text, { flush: true });
  renameSync(`${file}.tmp`, file);
}

/** A package is renamed into place before the pointer names it, so no reader sees half of one. */
export function writePackage(channel: Channel, version: Version, files: ReadonlyMap<string, string>): void {
  const draft = join(channel.folder, `.${formatVersion(version)}.tmp`);
  rmSync(draft, { recursive: true, force: true });
  mkdirSync(draft, { recursive: true });
  try {
    for (const [name, text] of files) writeFileSync(join(draft, name), text, { flush: true });
    renameSync(draft, channel.packageOf(version).folder);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}

function hostedSections(channel: Channel, version: Version): Section[] {
  const pack = channel.packageOf(version);
  const hosted = AKS_DISTROS.filter((distro) => existsSync(join(pack.folder, streamName(distro, "plan"))));
  if (hosted.length === 0 || !pack.isActive()) return [];
  return hosted.map((distro) => ({
    distros: [distro],
    ...version,
    digest: pack.stream(distro, "plan").digest,
    files: [],
  }));
}

/** Points `base` at `version`, or at nothing, and leaves the other bases as they are. */
export function movePointer(channel: Channel, base: string, version: Version | undefined): void {
  const others = channel.current.filter((current) => current.base !== base);
  const current = [...others, ...(version ? [version] : [])].sort((a, b) => compareText(a.base, b.base));
  const hotfixes = Object.fromEntries(current.map((each) => [each.base, formatVersion(each)]));
  const index = encodeHosted(current.flatMap((each) => hostedSections(channel, each)));

  mkdirSync(channel.folder, { recursive: true });
  // Nodes check digests, so git must not convert the channel's line endings.
  const attributes = join(channel.folder, ".gitattributes");
  if (!existsSync(attributes)) replaceFile(attributes, "* -text\n");
  replaceFile(join(channel.folder, INDEX_FILE), index);
  replaceFile(join(channel.folder, POINTER_FILE), toJson({ version: Object.values(hotfixes).at(-1), hotfixes }));
}

/** Withdraws an image's hotfix, and returns it. Its folders stay, so no version is ever used twice. */
export function retireHotfix(folder: string, { base }: Version): Version | undefined {
  const channel = new Channel(folder);
  if (!channel.exists) refuse(`${folder} is not a channel: it has no ${POINTER_FILE}`);
  const built = channel.builtFor(base);
  const retired = channel.current.find((version) => version.base === base);
  if (!retired && built.length === 0) refuse(`${folder} has never had a hotfix for ${base}; check --image-version`);
  movePointer(channel, base, undefined);
  for (const version of built) replaceFile(join(channel.packageOf(version).folder, MARKER_FILE), "false\n");
  return retired;
}
