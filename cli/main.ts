#!/usr/bin/env node
import { CommanderError } from "@commander-js/extra-typings";
import { messageOf, SpecError } from "../core/basics/problems";
import { maskText } from "../core/basics/secret-text";
import { EXIT } from "../core/plan/report";
import { NotStartedError } from "../machines/errors";
import { tell } from "./command";
import { buildProgram } from "./program";

function exitCodeOf(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.refused;
  // A system error here is a path that cannot be used, met before anything was changed.
  const isSystemError = error instanceof Error && "syscall" in error;
  return error instanceof SpecError || error instanceof NotStartedError || isSystemError ? EXIT.refused : 1;
}

// A reader such as `head` may stop early.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

buildProgram()
  .parseAsync()
  .catch((error: unknown) => {
    // Commander has printed its own.
    if (!(error instanceof CommanderError)) tell(maskText(messageOf(error)));
    process.exitCode = exitCodeOf(error);
  });
