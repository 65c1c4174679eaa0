// Writes to a channel. A package is renamed into place before the pointer names it, so no reader sees half of one.
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { compareText } from "../basics/bytes";
import { AKS_DISTROS } from "../basics/distros";
import type { Section } from "../plan/plan";
import { encodeHosted } from "../plan/stream";
import { refuse } from "../basics/problems";
import { toJson } from "../basics/formats";
import { Channel, POINTER_FILE } from "./channel";
import { MARKER_FILE, streamName } from "./package";
import { formatVersion } from "./versions";
import type { Version } from "./versions";

const INDEX_FILE = "index.txt";

function replaceFile(file: string, text: string): void {
  if (existsSync(file) && readFileSync(file, "utf8") === text) return;
  writeFileSync(`${file}.tmp`, text, { flush: true });
  renameSync(`${file}.tmp`, file);
}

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
