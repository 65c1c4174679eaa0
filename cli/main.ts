#!/usr/bin/env node
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { EXIT } from "../core/plan/report";
import { messageOf, SpecError } from "../core/basics/problems";
import { maskTokens } from "../core/basics/token";
import { parseArguments } from "./arguments";
import { print, tell } from "./command";
import { COMMANDS } from "./commands";
import { commandHelp, overview } from "./help";

function packageVersion(): string {
  const manifest: unknown = JSON.parse(readFileSync(join(__dirname, "../../package.json"), "utf8"));
  return z.object({ version: z.string() }).parse(manifest).version;
}

async function main(words: readonly string[]): Promise<number> {
  const wantsHelp = words[0] === "help" || words.includes("--help") || words.includes("-h");
  const command = COMMANDS.find(({ name }) => name.split(" ").every((word, index) => words[index] === word));
  if (wantsHelp || words[0] === "--version") {
    print(wantsHelp ? (command ? commandHelp(command) : overview(COMMANDS)) : packageVersion());
    return EXIT.ok;
  }
  if (!command) {
    tell(`${words.length > 0 ? "No such command.\n\n" : ""}${overview(COMMANDS)}`);
    return EXIT.refused;
  }
  return command.run(parseArguments(command, words.slice(command.name.split(" ").length)));
}

// A reader such as `head` may stop early.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

main(process.argv.slice(2)).then(
  (exitCode) => (process.exitCode = exitCode),
  (error: unknown) => {
    tell(maskTokens(messageOf(error)));
    // A system error here is a path that cannot be used, met before anything was changed.
    process.exitCode = error instanceof SpecError || (error instanceof Error && "syscall" in error) ? EXIT.refused : 1;
  },
);
