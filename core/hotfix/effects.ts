// A hotfix replaces files and reloads systemd, and does nothing else. This says when that is not enough for a fix to work.
import { AKS_DISTROS } from "../basics/distros";
import type { Change } from "./changes";
import type { FileCaveat } from "./package";

const UNIT_FILE = /\/systemd\/system\/[^/]+\.\w+(\.d\/[^/]+\.conf)?$/;

/** A file gets the text of the first pattern that fits its path. */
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
export function findCaveats(changes: readonly Change[]): FileCaveat[] {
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
