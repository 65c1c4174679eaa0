import { Option } from "@commander-js/extra-typings";
import type { CommandUnknownOpts } from "@commander-js/extra-typings";
import type { CompiledSpec } from "../../core/compile/compile";
import { instanceState } from "../../core/node/from-spec";
import { changedAtFirstBoot, formatImpact, impactOf } from "../../core/preview/impact";
import { command, JSON_HELP } from "../command";
import { compare, openSide } from "../compare";
import { asMarkdown } from "../markdown";
import { print, printJson, tell } from "../output";

/** A spec does not say how it is rolled out, so this assumes the fullest case: a rollout with a cluster. */
function describeImpact(before: CompiledSpec, after: CompiledSpec): string {
  const [was, is] = [instanceState(before, true), instanceState(after, true)];
  const impact = impactOf(was, is, { hasCluster: true, missed: [...changedAtFirstBoot(was, is).keys()] });
  return formatImpact(impact, "on each running node, in a rollout with cluster");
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
