// `hotfix build`: from a change in git to the next package in a channel.
import { AKS_DISTROS } from "../basics/distros";
import type { AksDistro } from "../basics/distros";
import { toJson } from "../basics/formats";
import { refuse } from "../basics/problems";
import type { PlanFile } from "../plan/plan";
import { encodeHosted } from "../plan/stream";
import { agentBakerMap } from "./agentbaker-map";
import { REMOVED_LINES_FILE, renderRemovedLines } from "./changed-lines";
import { findChanges, Repository } from "./changes";
import type { Change } from "./changes";
import { Channel, movePointer, writePackage } from "./channel";
import { toDelta } from "./delta";
import { formatVersion, MARKER_FILE, payloadName, RECORD_FILE, streamName, summarise } from "./package";
import type { BuildRecord, FileCaveat, HotfixPackage, Version } from "./package";
import { renderPayload } from "./payload";
import { readSourceMap } from "./source-map";

const UNIT_FILE = /\/systemd\/system\/[^/]+\.\w+(\.d\/[^/]+\.conf)?$/;

/** A hotfix only replaces files and reloads systemd, which may not be enough. A file gets the first text that fits. */
const DELAYS: readonly (readonly [path: RegExp, text: string])[] = [
  [
    UNIT_FILE,
    "A hotfix reloads systemd but restarts nothing, so a unit that has already started gets the fix at its next start.",
  ],
  [
    /^\/etc\/sysctl\.d\//,
    "A hotfix sets no sysctls, so the fix waits for the next boot or `sysctl --system`. The spec's sysctls apply at once.",
  ],
  [
    /^\/etc\/udev\//,
    "A hotfix triggers no udev events, so a device that is already there gets the fix at its next event or boot.",
  ],
  [/^\/etc\/(modprobe|modules-load)\.d\//, "A hotfix loads no kernel modules, so the fix may wait for the next boot."],
  [
    /^\/etc\/(default\/grub|grub\.d\/)/,
    "The fix has no effect until you run update-grub and reboot; a hotfix does neither.",
  ],
  [
    /^\/etc\/(cloud|extensions)\//,
    "A node reads this file before it applies a hotfix, so the fix has no effect on its first boot.",
  ],
  [/^\/etc\//, "A hotfix restarts nothing, so a program that has already read this file keeps the old settings."],
];

const NEW_SOURCE = "Its source is not in the image's commit. A hotfix creates no files, so a node without it skips it.";
const NOT_ENABLED_AGAIN =
  "The [Install] section has changed, but a hotfix does not enable the unit again, so that change has no effect.";

function installSettings(unit: Buffer): string {
  const sections = unit.toString().split(/^(?=\s*\[)/m);
  const install = sections.filter((section) => section.trimStart().startsWith("[Install]")).join("");
  return install.match(/^\w+\s*=.*/gm)?.join("\n") ?? "";
}

function warningsAbout({ mapping, file, old }: Change): string[] {
  const changesInstall = old && UNIT_FILE.test(file.path) && installSettings(old) !== installSettings(file.content);
  return [
    mapping.warning,
    old ? undefined : NEW_SOURCE,
    DELAYS.find(([pattern]) => pattern.test(file.path))?.[1],
    changesInstall ? NOT_ENABLED_AGAIN : undefined,
  ].filter((text) => text !== undefined);
}

/** Each warning once for each path, with all the distros that it holds for. */
function findCaveats(changes: readonly Change[]): FileCaveat[] {
  const warnings = new Map<string, FileCaveat>();
  for (const change of changes) {
    const { path, distros: own } = change.mapping;
    for (const message of warningsAbout(change)) {
      const key = `${path}\n${message}`;
      const named = [...own, ...(warnings.get(key)?.distros ?? [])];
      warnings.set(key, { path, distros: AKS_DISTROS.filter((distro) => named.includes(distro)), message });
    }
  }
  return [...warnings.values()];
}

interface BuildOptions {
  readonly repo: string;
  readonly base: string;
  readonly head: string;
  readonly image: Version;
  readonly out: string;
  readonly map?: string;
  readonly ignore: readonly string[];
}

interface BuildResult {
  readonly built: boolean;
  /** The image's current version, if it has one. */
  readonly version: string | undefined;
  readonly files: readonly { source: string; path: string; distros: readonly string[] }[];
  readonly warnings: readonly FileCaveat[];
}

function changesFor(changes: readonly Change[], distro: AksDistro): Change[] {
  return changes.filter(({ mapping }) => mapping.distros.includes(distro));
}

function shippedFiles(previous: HotfixPackage | undefined, distro: AksDistro): PlanFile[] {
  return previous?.has(distro) ? previous.files(distro) : [];
}

function linesOf(content: Buffer | undefined): Set<string> {
  return new Set(content?.toString("latin1").split("\n"));
}

/** Whether `change` still adds every line that `shipped` added, and removes every line that it removed. */
function carries({ old, file }: Change, shipped: PlanFile): boolean {
  const [image, before, after] = [linesOf(old), linesOf(shipped.content), linesOf(file.content)];
  const touched = [...image, ...before].filter((line) => image.has(line) !== before.has(line));
  return touched.every((line) => before.has(line) === after.has(line));
}

/** A commit that descends from the last build's may change or revert its fix. Any other commit must contain that fix. */
function requireCumulative(previous: HotfixPackage, changes: readonly Change[], descends: boolean): void {
  for (const distro of AKS_DISTROS) {
    for (const shipped of shippedFiles(previous, distro)) {
      const change = changesFor(changes, distro).find(({ file }) => file.path === shipped.path);
      if (change && (descends || carries(change, shipped))) continue;
      refuse(
        `this build would lose the fix to ${shipped.path} that ${previous.folder} ships; build from a head that ` +
          "has it, without ignoring it, or run `hotfix retire` first",
      );
    }
  }
}

function renderPackage(version: Version, changes: readonly Change[], record: BuildRecord): Map<string, string> {
  const files = new Map([
    [MARKER_FILE, "true\n"],
    [RECORD_FILE, toJson(record)],
    [REMOVED_LINES_FILE, renderRemovedLines(changes)],
  ]);
  for (const distro of AKS_DISTROS) {
    const own = changesFor(changes, distro);
    const section = { distros: [distro], ...version, files: own.map(({ file }) => file) };
    const deltas = own.map(({ file, old }) => toDelta(file, old));
    files.set(payloadName(distro), renderPayload(section.files));
    files.set(streamName(distro, "plan"), encodeHosted([section]));
    files.set(streamName(distro, "delta"), encodeHosted([{ ...section, files: deltas }]));
  }
  return files;
}

function nextVersion(channel: Channel, image: Version): Version {
  const known = [image, ...channel.builtFor(image.base), ...channel.current.filter(({ base }) => base === image.base)];
  return { base: image.base, patch: String(Math.max(...known.map(({ patch }) => Number(patch))) + 1) };
}

export function buildHotfix(options: BuildOptions): BuildResult {
  const { image, ignore } = options;
  const map = options.map === undefined ? agentBakerMap() : readSourceMap(options.map);
  const repository = new Repository(options.repo);
  const [baseCommit, headCommit] = [repository.commit(options.base), repository.commit(options.head)];
  const channel = new Channel(options.out);
  const previous = channel.packageFor(image);
  const last = previous?.record();
  if (last && last.baseCommit !== baseCommit) {
    refuse(`--base must be the image's commit, or earlier fixes would be lost; the last build used ${last.baseCommit}`);
  }

  const changes = findChanges({
    repository,
    baseCommit,
    headCommit,
    map,
    ignore,
    wasShipped: ({ path, distros }) =>
      distros.some((distro) => shippedFiles(previous, distro).some((file) => file.path === path)),
  });
  if (previous)
    requireCumulative(previous, changes, last !== undefined && repository.isAncestor(last.headCommit, headCommit));
  const files = changes.map(({ mapping: { source, path, distros } }) => ({ source, path, distros }));
  const warnings = findCaveats(changes);

  const isShipped = changes.every(({ mapping, file }) =>
    mapping.distros.every((distro) => shippedFiles(previous, distro).map(summarise).includes(summarise(file))),
  );
  if (isShipped) {
    // A pool with `follow` needs a channel to exist, even before the first fix.
    if (!channel.exists) movePointer(channel, image.base, undefined);
    return { built: false, version: previous?.version && formatVersion(previous.version), files, warnings };
  }

  const version = nextVersion(channel, image);
  const keptByCustomImages = changes.filter(({ file }) => file.kind === "stock-file").map(({ file }) => file.path);
  const record: BuildRecord = { formatVersion: "1", baseCommit, headCommit, keptByCustomImages, warnings };
  writePackage(channel, version, renderPackage(version, changes, record));
  movePointer(channel, image.base, version);
  return { built: true, version: formatVersion(version), files, warnings };
}
