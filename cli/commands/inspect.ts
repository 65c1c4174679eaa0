import { isText } from "../../core/basics/bytes";
import { readBytes, refuseFile } from "../../core/input/read";
import type { StreamFile } from "../../core/plan/plan";
import { EXIT } from "../../core/plan/report";
import { allFiles, showContent, showSettings } from "../../core/preview/show";
import { masker, secretsInPlan } from "../../core/preview/secrets";
import type { Masker } from "../../core/preview/secrets";
import { NOT_CUSTOM_DATA, openBlob } from "../blob";
import { JSON_FLAG, print, printJson } from "../command";
import type { Command } from "../command";

function reveal(file: StreamFile): { content: string; encoding?: "base64" } {
  if ("steps" in file) return { content: showContent(file, String) };
  return isText(file.content)
    ? { content: file.content.toString() }
    : { content: file.content.toString("base64"), encoding: "base64" };
}

export const inspect: Command = {
  name: "inspect",
  summary: "Show what custom data holds, ours or another tool's. FILE may be - for standard input.",
  operands: ["FILE"],
  flags: { json: JSON_FLAG, "show-secrets": { help: "print secrets too, and binary files as base64" } },
  example: "aks-bootstrap render node.yaml | aks-bootstrap inspect -",
  async run(args) {
    const name = args.operand(0);
    const { about, plan } = (await openBlob(readBytes(name), name)) ?? refuseFile(name, NOT_CUSTOM_DATA);
    const showSecrets = args.has("show-secrets");
    const mask: Masker = showSecrets ? String : masker(secretsInPlan(plan));
    const settings = { ...about, ...showSettings(plan, mask) };
    const files = allFiles(plan).map((file) => ({
      path: file.path,
      mode: file.mode,
      ...(showSecrets ? reveal(file) : { content: showContent(file, mask) }),
    }));
    if (args.has("json")) {
      printJson({ files, settings });
      return EXIT.ok;
    }
    for (const [setting, value] of Object.entries(settings)) print(`${setting}: ${value.trimEnd()}`);
    for (const { path, mode, content } of files) print(`\n==> ${path} (${mode})\n${content.replace(/\n$/, "")}`);
    return EXIT.ok;
  },
};
