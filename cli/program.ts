import { readFileSync } from "node:fs";
import { Command } from "@commander-js/extra-typings";
import type { CommandUnknownOpts } from "@commander-js/extra-typings";
import { z } from "zod";
import { maskText } from "../core/basics/secret-text";
import { applyCommand, hotfixApplyCommand } from "./commands/apply";
import { hotfixBuildCommand, hotfixMapCommand, hotfixRetireCommand } from "./commands/channel";
import { diffCommand } from "./commands/diff";
import { initCommand, manifestsCommand } from "./commands/init";
import { inspectCommand } from "./commands/inspect";
import { renderCommand, validateCommand } from "./commands/render";
import { statusCommand } from "./commands/status";

function packageVersion(): string {
  const manifest: unknown = JSON.parse(readFileSync(require.resolve("pulumi-aks-bootstrap/package.json"), "utf8"));
  return z.object({ version: z.string() }).parse(manifest).version;
}

/** Makes a wrong command line throw, after its error and the command's help. */
function configure(command: CommandUnknownOpts): void {
  command
    .exitOverride()
    .showHelpAfterError()
    .configureOutput({ outputError: (text, write) => write(maskText(text)) });
  command.commands.forEach(configure);
}

/** An action that does not throw may set `process.exitCode`. */
export function buildProgram(): Command {
  const hotfix = new Command("hotfix").description("Build, apply and retire hotfixes.");
  for (const make of [hotfixApplyCommand, hotfixBuildCommand, hotfixMapCommand, hotfixRetireCommand])
    hotfix.addCommand(make());

  const program = new Command("aks-bootstrap")
    .version(packageVersion(), "--version")
    .enablePositionalOptions()
    .addHelpText("after", "\nExit codes: 0 done, 2 invalid input or refused, 3 failed and restored, 4 left mixed.");
  const commands = [
    initCommand,
    manifestsCommand,
    validateCommand,
    renderCommand,
    inspectCommand,
    diffCommand,
    applyCommand,
    statusCommand,
  ];
  for (const make of commands) program.addCommand(make());
  program.addCommand(hotfix);
  configure(program);
  return program;
}
