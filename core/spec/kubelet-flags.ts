// The contract's kubelet flags: how they may be written, and whether the kubelet in question takes them.
import { z } from "zod";
import { warning } from "../basics/notices";
import type { Findings, Notice } from "../basics/notices";
import { collect, refuse } from "../basics/problems";
import type { Problem } from "../basics/problems";
import { sortKeys } from "../basics/tree";
import { nearestName } from "../input/validate";
import { checked, scalar, text } from "./fields";
import type { TextField } from "./fields";
import { flagsOf, KNOWN_RELEASES, minorOf, needsValue, REMOVED } from "./kubelet-releases";

const FLAGS_WITH_A_FIELD: ReadonlyMap<string, string> = new Map([
  ["node-labels", "contract.labels"],
  ["register-with-taints", "contract.taints"],
]);

function normaliseName(typed: string): string {
  // kubelet reads _ in a flag's name as -.
  const name = typed.replace(/^--/, "").replaceAll("_", "-");
  if (!/^[a-z][a-z0-9-]*$/.test(name)) refuse("is not a flag's name; write it as in max-pods: 110");
  const field = FLAGS_WITH_A_FIELD.get(name);
  return field ? refuse(`cannot be a flag; use ${field}`) : name;
}

function checkValue(name: string, value: string): void {
  if (/[^!-~]|["'`\\$]/.test(value)) {
    refuse("would not reach kubelet unchanged; leave out spaces, quotes, \\, $ and non-ASCII, or use a config file");
  }
  if (value === "" && needsValue(name)) refuse("is empty, and kubelet exits on that; give a value, or leave it out");
}

export const flagName: TextField = text(normaliseName);

const flagValue = z.union(
  [scalar, z.null()],
  'needs a value: text, "" for empty text, or null to take our default out',
);

export const kubeletFlags = z.record(z.string(), flagValue).transform(
  checked((record: Record<string, string | null>, problems) => {
    const flags = new Map<string, string | null>();
    for (const [typed, value] of Object.entries(record)) {
      collect(problems, [typed], () => {
        const name = normaliseName(typed);
        if (value !== null) checkValue(name, value);
        if (flags.has(name)) refuse("is given twice, in two spellings; keep one");
        flags.set(name, value);
      });
    }
    return sortKeys(Object.fromEntries(flags));
  }),
);

const NEWEST = Math.max(...KNOWN_RELEASES);
const FLAGS = ["contract", "kubeletFlags"];

/** A flag that kubelet would exit on is a problem where the release is known, and otherwise a warning. */
export function checkFlagsAgainstRelease(
  given: readonly string[],
  omitted: readonly string[],
  version: string | undefined,
): Findings {
  const minor = minorOf(version);
  const taken = flagsOf(minor ?? NEWEST);
  const isKnown = minor !== undefined && KNOWN_RELEASES.includes(minor);
  const nearest = (flag: string): string => {
    const name = nearestName(flag, taken);
    return name ? `the nearest flag is "${name}"` : "check the name against kubelet --help";
  };
  const problems: Problem[] = [];
  const warnings: Notice[] = [];
  const fail = (flag: string, message: string): number => problems.push({ path: [...FLAGS, flag], message });
  const warn = (flag: string, message: string): number =>
    warnings.push(warning("unknown-name", [...FLAGS, flag], message));
  for (const flag of given.filter((name) => !taken.includes(name))) {
    const removedIn = REMOVED.get(flag);
    if (removedIn === undefined) {
      if (isKnown) fail(flag, `is not a flag of kubelet 1.${minor}, which exits on it; ${nearest(flag)}`);
      else warn(flag, `is not a flag that we know, and kubelet exits on an unknown one; ${nearest(flag)}`);
    } else if (minor === undefined) {
      warn(flag, `was removed in Kubernetes 1.${removedIn}; from then on kubelet exits on it`);
    } else if (minor >= removedIn) {
      fail(flag, `was removed in Kubernetes 1.${removedIn}, and kubelet exits on it; leave it out`);
    }
  }
  for (const flag of omitted.filter((name) => !taken.includes(name) && !REMOVED.has(name)))
    warn(flag, `removes no default flag, because it is not a flag that we know; ${nearest(flag)}`);
  return { problems, warnings };
}
