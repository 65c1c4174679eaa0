import { readFileSync } from "node:fs";
import { Command } from "@commander-js/extra-typings";
import { z } from "zod";
import { maskText } from "../core/basics/secret-text";
import { addApply, addHotfixApply } from "./commands/apply";
import { addHotfixBuild, addHotfixMap, addHotfixRetire } from "./commands/channel";
import { addDiff } from "./commands/diff";
import { addInit, addManifests } from "./commands/init";
import { addInspect } from "./commands/inspect";
import { addRender, addValidate } from "./commands/render";
import { addStatus } from "./commands/status";

function packageVersion(): string {
  const manifest: unknown = JSON.parse(readFileSync(require.resolve("pulumi-aks-bootstrap/package.json"), "utf8"));
  return z.object({ version: z.string() }).parse(manifest).version;
}

/** A wrong command line throws, after its error and the command's help. An action may set `process.exitCode`. */
export function buildProgram(): Command {
  const program = new Command("aks-bootstrap")
    .version(packageVersion(), "--version")
    .enablePositionalOptions()
    .addHelpText("after", "\nExit codes: 0 done, 2 invalid input or refused, 3 failed and restored, 4 left mixed.")
    .exitOverride()
    .showHelpAfterError()
    .configureOutput({ outputError: (text, write) => write(maskText(text)) });
  for (const add of [addInit, addManifests, addValidate, addRender, addInspect, addDiff, addApply, addStatus])
    add(program);
  const hotfix = program.command("hotfix").description("Build, apply and retire hotfixes.");
  for (const add of [addHotfixApply, addHotfixBuild, addHotfixMap, addHotfixRetire]) add(hotfix);
  return program;
}
