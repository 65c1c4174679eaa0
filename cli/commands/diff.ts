// `aks-bootstrap diff`: compares two specs or blobs of custom data, file by file.
import { Option } from "@commander-js/extra-typings";
import type { Command } from "@commander-js/extra-typings";
import { createTwoFilesPatch, formatPatch, parsePatch, reversePatch } from "diff";
import { toYaml } from "../../core/basics/formats";
import { MASK } from "../../core/basics/secret-text";
import { sortKeys } from "../../core/basics/tree";
import { counted } from "../../core/basics/words";
import type { CompiledSpec } from "../../core/compile/compile";
import { bootPlan } from "../../core/compile/delivery";
import { withSpecFile } from "../../core/compile/load";
import { APPLIER_DIGEST } from "../../core/custom-data/boot-script";
import { formatOf } from "../../core/custom-data/render";
import { readBytes } from "../../core/input/read";
import { instanceState } from "../../core/node/from-spec";
import { allFiles } from "../../core/plan/plan";
import type { Plan } from "../../core/plan/plan";
import { decodePlan, digestOf, encodePlan } from "../../core/plan/stream";
import { changedAtFirstBoot, formatImpact, impactOf } from "../../core/preview/impact";
import { masker, secretsInPlan } from "../../core/preview/secrets";
import type { Masker } from "../../core/preview/secrets";
import { showContent, showMode, showSettings, showUserData } from "../../core/preview/show";
import { userDataOf } from "../../core/spec/schema";
import { openBlob, userDataName } from "../blob";
import type { Blob } from "../blob";
import { example, JSON_HELP, print, printJson, tell } from "../command";

/** One of the two things that are compared. A spec stands for the custom data that it would give. */
interface Side extends Blob {
  readonly compiled?: CompiledSpec;
}

interface Change {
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

async function openSide(file: string): Promise<Side> {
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

function compare(left: Side, right: Side): Change[] {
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

/** GitHub refuses a comment of more than 65,536 characters. This leaves room for a few lines around it. */
const MAX_CHARACTERS = 60_000;

/** More backticks than `text` has in a row, so that nothing in it can end the code and be read as Markdown. */
function fenceFor(text: string, shortest: number): string {
  const longest = Array.from(text.matchAll(/`+/g)).reduce((most, [run]) => Math.max(most, run.length), 0);
  return "`".repeat(Math.max(shortest, longest + 1));
}

function codeBlock(language: string, text: string): string {
  const fence = fenceFor(text, 3);
  return `${fence}${language}\n${text}\n${fence}`;
}

/** The comparison as a comment on a pull request. */
function asMarkdown(changes: readonly Change[], impact: string | undefined): string {
  if (changes.length === 0) return "No differences.";
  const fence = fenceFor(impact ?? "", 1);
  const parts = impact === undefined ? [] : [`**Impact:** ${fence} ${impact} ${fence}`];
  let room = MAX_CHARACTERS - parts.join().length;
  let leftOut = 0;
  for (const block of changes.map(({ diff }) => codeBlock("diff", diff))) {
    if (block.length >= room) {
      leftOut++;
    } else {
      parts.push(block);
      room -= `${block}\n\n`.length;
    }
  }
  const note = `**Left out for lack of room: ${counted(leftOut, "change")}.** Run \`aks-bootstrap diff\` to see them all.`;
  if (leftOut > 0) parts.push(note);
  return parts.join("\n\n");
}

/** A spec does not say how it is rolled out, so this assumes the fullest case: a rollout with a cluster. */
function describeImpact(before: CompiledSpec, after: CompiledSpec): string {
  const [was, is] = [instanceState(before, true), instanceState(after, true)];
  const impact = impactOf(was, is, { hasCluster: true, missed: [...changedAtFirstBoot(was, is).keys()] });
  return formatImpact(impact, "on each running node, in a rollout with cluster");
}

export function addDiff(parent: Command): void {
  parent
    .command("diff <A> <B>")
    .description("Compare two specs or blobs of custom data, file by file, with secrets masked.")
    .addHelpText("after", example("aks-bootstrap diff custom-data.b64 node.yaml"))
    .option("--json", JSON_HELP)
    .addOption(new Option("--markdown", "print the result as a comment for a pull request").conflicts("json"))
    .option("--exit-code", "exit with 1 when they differ")
    .action(async (first, second, { json, markdown, exitCode }) => {
      const [left, right] = [await openSide(first), await openSide(second)];
      const changes = compare(left, right);
      // Custom data does not say what a running node would do.
      const [before, after] = [left.compiled, right.compiled];
      const impact = changes.length > 0 && before && after ? describeImpact(before, after) : undefined;
      if (json) printJson({ changes, impact });
      else if (markdown) print(asMarkdown(changes, impact));
      else if (changes.length === 0) tell("No differences.");
      else print(changes.map((change) => change.diff).join("\n\n"));
      // Standard output stays a diff and nothing else.
      if (impact && !json && !markdown) tell(`impact: ${impact}`);
      if (changes.length > 0 && exitCode) process.exitCode = 1;
    });
}
