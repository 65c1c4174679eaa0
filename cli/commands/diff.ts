import type { CommandUnknownOpts } from "@commander-js/extra-typings";
import { createTwoFilesPatch } from "diff";
import { bootPlan } from "../../core/compile/delivery";
import { APPLIER_DIGEST } from "../../core/custom-data/boot-script";
import { formatOf } from "../../core/custom-data/render";
import { readBytes } from "../../core/input/read";
import { allFiles } from "../../core/plan/plan";
import { showContent, showMode, showSettings } from "../../core/preview/show";
import { decodePlan, digestOf, encodePlan } from "../../core/plan/stream";
import { toYaml } from "../../core/basics/formats";
import { masker, secretsInPlan } from "../../core/preview/secrets";
import type { Masker } from "../../core/preview/secrets";
import { withSpecFile } from "../../core/compile/load";
import { MASK } from "../../core/basics/token";
import { sortKeys } from "../../core/basics/tree";
import { showUserData } from "../../core/preview/user-data";
import { userDataOf } from "../../core/spec/user-data";
import { openBlob, userDataName } from "../blob";
import type { Blob } from "../blob";
import { command, JSON_HELP } from "../command";
import { print, printJson, tell } from "../output";

interface Entry {
  readonly mode?: string;
  readonly text: string;
  /** Tells a change that masking hides. Never printed. */
  readonly identity: string;
}

const SETTINGS = "(settings)";

async function open(file: string): Promise<Blob> {
  // Read once, since the file may be a pipe.
  const bytes = readBytes(file);
  return (
    (await openBlob(bytes, file)) ??
    withSpecFile(
      file,
      (compiled) => ({
        about: { format: formatOf(compiled.spec), applier: APPLIER_DIGEST },
        plan: decodePlan(encodePlan(bootPlan(compiled))),
        userData: userDataOf(compiled.spec)[userDataName(formatOf(compiled.spec))],
      }),
      bytes,
    )
  );
}

function entriesOf(
  { about, plan, userData }: Blob,
  mask: Masker,
  secretPaths: ReadonlySet<string>,
): Map<string, Entry> {
  const settings = (hide: Masker): string => toYaml({ ...about, ...sortKeys(showSettings(plan, hide)) });
  const files = allFiles(plan).map((file): [string, Entry] => [
    file.path,
    {
      mode: showMode(file),
      text: secretPaths.has(file.path) ? MASK : showContent(file, mask),
      identity: digestOf(file),
    },
  ]);
  if (userData !== undefined)
    files.push([`(${userDataName(about.format)})`, { text: showUserData(userData, mask), identity: userData }]);
  return new Map([[SETTINGS, { text: settings(mask), identity: settings(String) }], ...files]);
}

function describe(path: string, a: Entry | undefined, b: Entry | undefined): string {
  const patch = createTwoFilesPatch(a ? path : "/dev/null", b ? path : "/dev/null", a?.text ?? "", b?.text ?? "");
  const notes = [
    ...(b?.mode && a?.mode !== b.mode ? [`mode ${a?.mode ? `${a.mode} -> ` : ""}${b.mode}`] : []),
    ...(a?.text === b?.text && a?.identity !== b?.identity ? ["a secret changed"] : []),
  ];
  return [patch.replace(/^(Index: .*\n)?=+\n/, "").trimEnd(), ...notes].join("\n");
}

export function diffCommand(): CommandUnknownOpts {
  return command(
    "diff",
    "Compare two specs or blobs of custom data, file by file, with secrets masked.",
    "aks-bootstrap diff custom-data.b64 node.yaml",
  )
    .argument("<A>")
    .argument("<B>")
    .option("--json", JSON_HELP)
    .option("--exit-code", "exit with 1 when they differ")
    .action(async (first, second, { json, exitCode }) => {
      const [left, right] = [await open(first), await open(second)];
      // What is secret on one side is hidden on both.
      const mask = masker([...secretsInPlan(left.plan), ...secretsInPlan(right.plan)]);
      const secretFiles = [...left.plan.files, ...right.plan.files].filter(({ kind }) => kind === "secret-file");
      const secretPaths = new Set(secretFiles.map(({ path }) => path));
      const [before, after] = [entriesOf(left, mask, secretPaths), entriesOf(right, mask, secretPaths)];

      const changes = [...new Set([...before.keys(), ...after.keys()])].sort().flatMap((path) => {
        const [a, b] = [before.get(path), after.get(path)];
        if (a?.identity === b?.identity && a?.mode === b?.mode) return [];
        return [{ path, change: a && b ? "changed" : b ? "added" : "removed", diff: describe(path, a, b) }];
      });
      if (json) printJson({ changes });
      else if (changes.length > 0) print(changes.map((change) => change.diff).join("\n\n"));
      else tell("No differences.");
      if (changes.length > 0 && exitCode) process.exitCode = 1;
    });
}
