// Compares two specs or blobs of custom data, file by file.
import { createTwoFilesPatch, formatPatch, parsePatch, reversePatch } from "diff";
import { toYaml } from "../core/basics/formats";
import { MASK } from "../core/basics/token";
import { sortKeys } from "../core/basics/tree";
import type { CompiledSpec } from "../core/compile/compile";
import { bootPlan } from "../core/compile/delivery";
import { withSpecFile } from "../core/compile/load";
import { APPLIER_DIGEST } from "../core/custom-data/boot-script";
import { formatOf } from "../core/custom-data/render";
import { readBytes } from "../core/input/read";
import { allFiles } from "../core/plan/plan";
import type { Plan } from "../core/plan/plan";
import { decodePlan, digestOf, encodePlan } from "../core/plan/stream";
import { masker, secretsInPlan } from "../core/preview/secrets";
import type { Masker } from "../core/preview/secrets";
import { showContent, showMode, showSettings } from "../core/preview/show";
import { showUserData } from "../core/preview/user-data";
import { userDataOf } from "../core/spec/user-data";
import { openBlob, userDataName } from "./blob";
import type { Blob } from "./blob";

/** One of the two things that are compared. A spec stands for the custom data that it would give. */
export interface Side extends Blob {
  readonly compiled?: CompiledSpec;
}

export interface Change {
  readonly path: string;
  readonly change: "added" | "changed" | "removed";
  /** A unified diff. */
  readonly diff: string;
}

interface Entry {
  readonly mode?: string;
  readonly text: string;
  /** Compared to detect a change that masking hides. Never printed. */
  readonly identity: string;
  /** For a hotfix's file, how it differs from the image's. */
  readonly hunks?: string;
}

const SETTINGS = "(settings)";

function sideOf(compiled: CompiledSpec): Side {
  const format = formatOf(compiled.spec);
  const plan = decodePlan(encodePlan(bootPlan(compiled)));
  const userData = userDataOf(compiled.spec)[userDataName(format)];
  return { about: { format, applier: APPLIER_DIGEST }, plan, userData, compiled };
}

export async function openSide(file: string): Promise<Side> {
  // Read once, since the file may be a pipe.
  const bytes = readBytes(file);
  return (await openBlob(bytes, file)) ?? withSpecFile(file, sideOf, bytes);
}

/** Two specs can be compared in more than custom data holds: a hotfix's whole files, and the actions on a running node. */
function inFull({ plan, compiled }: Side): Plan {
  if (!compiled) return plan;
  const sections = plan.sections.map((section) => ({ ...section, files: compiled.hotfix.own?.files ?? [] }));
  return { ...compiled.plan, hotfix: plan.hotfix, sections };
}

function entriesOf(side: Side, isFull: boolean, mask: Masker, secretPaths: ReadonlySet<string>): Map<string, Entry> {
  const { about, userData, compiled } = side;
  const plan = isFull ? inFull(side) : side.plan;
  const changedLines = compiled?.hotfix.changedLines();
  const settings = (hide: Masker): string =>
    toYaml({ ...about, ...sortKeys(showSettings({ ...plan, sections: side.plan.sections }, hide)) });
  const files = allFiles(plan).map((file): [string, Entry] => {
    const hunks = changedLines?.get(file.path);
    const text = secretPaths.has(file.path) ? MASK : showContent(file, mask);
    return [file.path, { mode: showMode(file), text, identity: digestOf(file), hunks: hunks && mask(hunks) }];
  });
  if (userData !== undefined)
    files.push([`(${userDataName(about.format)})`, { text: showUserData(userData, mask), identity: userData }]);
  return new Map([[SETTINGS, { text: settings(mask), identity: settings(String) }], ...files]);
}

/** If only one side has a hotfix for a file, the other side is the image's file, not a missing one. */
function patchOf(path: string, a: Entry | undefined, b: Entry | undefined): string {
  const againstImage = (hunks: string): string => `--- ${path}\tthe image's\n+++ ${path}\tthe hotfix's\n${hunks}`;
  if (!a && b?.hunks) return againstImage(b.hunks);
  if (!b && a?.hunks) return formatPatch(reversePatch(parsePatch(againstImage(a.hunks))));
  return createTwoFilesPatch(a ? path : "/dev/null", b ? path : "/dev/null", a?.text ?? "", b?.text ?? "");
}

function describe(path: string, a: Entry | undefined, b: Entry | undefined): string {
  const patch = patchOf(path, a, b).replace(/^(Index: .*\n)?=+\n/, "");
  const lines = [patch.trimEnd()];
  if (b?.mode && a?.mode !== b.mode) lines.push(a?.mode ? `mode ${a.mode} -> ${b.mode}` : `mode ${b.mode}`);
  if (a?.text === b?.text && a?.identity !== b?.identity) lines.push("a secret changed");
  return lines.join("\n");
}

export function compare(left: Side, right: Side): Change[] {
  // What is secret on one side is hidden on both.
  const mask = masker([...secretsInPlan(left.plan), ...secretsInPlan(right.plan)]);
  const secretFiles = [...left.plan.files, ...right.plan.files].filter(({ kind }) => kind === "secret-file");
  const secretPaths = new Set(secretFiles.map(({ path }) => path));
  const isFull = left.compiled !== undefined && right.compiled !== undefined;
  const [before, after] = [entriesOf(left, isFull, mask, secretPaths), entriesOf(right, isFull, mask, secretPaths)];

  return [...new Set([...before.keys(), ...after.keys()])].sort().flatMap((path): Change[] => {
    const [a, b] = [before.get(path), after.get(path)];
    if (a?.identity === b?.identity && a?.mode === b?.mode) return [];
    const fate = b ? "changed" : "removed";
    return [{ path, change: a ? fate : "added", diff: describe(path, a, b) }];
  });
}
