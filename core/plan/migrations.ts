// Upgrades a plan's stream from an older version. Files and hotfixes are the same in every version.
import type { RecordName } from "./records";

const HEADER_1 = "#aks-bootstrap-plan\t1\n";
const HEADER_2 = "#aks-bootstrap-plan\t2\n";

/** The settings that have had their name changed. */
const RENAMED: ReadonlyMap<string, RecordName> = new Map([
  ["image", "image-version"],
  ["custom", "custom-image"],
  ["required", "hotfix-required"],
  ["curlrc", "curl-config"],
  ["seconds", "download-timeout"],
  ["patience", "check-timeout"],
  ["wait", "lock-timeout"],
]);

/** The settings that were lists of units, with the record that each unit has now. */
const LISTS: ReadonlyMap<string, (unit: string) => string> = new Map([
  ["start", (unit: string): string => `#enable-in-background\t${unit}`],
  // It named a service as `unit/template`.
  ["requires", (unit: string): string => `#required-service\t${unit.replace(/\/.*/, "")}`],
  ["restart", (unit: string): string => `#action\trestart\t${unit}\tfail\t\\c\t\\c`],
  ["refresh", (unit: string): string => `#action\ttry-restart\t${unit}\tfail\t\\c\t\\c`],
]);

/** A stream of any other version is returned as it is. */
export function upgradeStream(stream: string): string {
  if (!stream.startsWith(HEADER_1)) return stream;
  const body = stream.slice(HEADER_1.length).replace(/^#(\w+)\t([^\t\n]*)$/gm, (_line, name: string, value: string) => {
    const record = LISTS.get(name);
    if (!record) return `#${RENAMED.get(name) ?? name}\t${value}`;
    // Escaped tabs lie between the units, whose names may hold escaped backslashes.
    const units = value.replace(/\\./g, (escape) => (escape === "\\t" ? "\t" : escape)).split("\t");
    return units.map(record).join("\n");
  });
  return HEADER_2 + body;
}
