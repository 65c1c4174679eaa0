import type { Command } from "@commander-js/extra-typings";
import { isText } from "../../core/basics/bytes";
import { readBytes, refuseFile } from "../../core/input/read";
import type { StreamFile } from "../../core/plan/plan";
import { allFiles } from "../../core/plan/plan";
import { showContent, showMode, showSettings, showUserData } from "../../core/preview/show";
import { masker, secretsInPlan } from "../../core/preview/secrets";
import type { Masker } from "../../core/preview/secrets";
import { NOT_CUSTOM_DATA, openBlob, userDataName } from "../blob";
import { example, JSON_HELP, print, printJson } from "../command";

function reveal(file: StreamFile): { content: string; encoding?: "base64" } {
  if ("steps" in file) return { content: showContent(file, String) };
  return isText(file.content)
    ? { content: file.content.toString() }
    : { content: file.content.toString("base64"), encoding: "base64" };
}

function formatSetting(name: string, value: string): string {
  return value.includes("\n") ? `${name}:\n${value.replace(/^/gm, "  ")}` : `${name}: ${value}`;
}

export function addInspect(parent: Command): void {
  parent
    .command("inspect <FILE>")
    .description("Show what custom data holds, ours or another tool's. FILE may be - for standard input.")
    .addHelpText("after", example("aks-bootstrap render node.yaml | aks-bootstrap inspect -"))
    .option("--json", JSON_HELP)
    .option("--show-secrets", "print secrets too, and binary files as base64")
    .action(async (name, { json, showSecrets }) => {
      const { about, plan, userData } = (await openBlob(readBytes(name), name)) ?? refuseFile(name, NOT_CUSTOM_DATA);
      const mask: Masker = showSecrets ? String : masker(secretsInPlan(plan));
      const settings: Record<string, string> = { ...about, ...showSettings(plan, mask) };
      if (userData !== undefined)
        settings[userDataName(about.format)] = showSecrets ? userData : showUserData(userData, mask);
      const files = allFiles(plan).map((file) => ({
        path: file.path,
        mode: file.mode,
        ...(file.owner && { owner: file.owner }),
        ...(showSecrets ? reveal(file) : { content: showContent(file, mask) }),
      }));
      if (json) return printJson({ files, settings });
      for (const [setting, value] of Object.entries(settings)) print(formatSetting(setting, value.trimEnd()));
      for (const file of files) print(`\n==> ${file.path} (${showMode(file)})\n${file.content.replace(/\n$/, "")}`);
    });
}
