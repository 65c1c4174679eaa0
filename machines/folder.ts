import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, rmdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import type { RunMode } from "../core/plan/invocation";
import type { ScriptResult, Transport } from "./machine";

export async function runProgram(program: string, args: readonly string[], input: string): Promise<ScriptResult> {
  const child = spawn(program, args);
  // A program may end without reading all of its input; its exit code tells the rest.
  child.stdin.on("error", () => undefined).end(input);
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  return { exitCode: child.exitCode ?? undefined, stdout, stderr };
}

export function runLocally(script: string): Promise<ScriptResult> {
  return runProgram("bash", ["--norc", "-s"], script);
}

/** A folder on this machine. One that is missing is made, except for a dry run, which sees an empty one. */
export function localTransport(folder: string, mode: RunMode): Transport {
  if (mode === "dry-run" && !existsSync(folder)) {
    const root = mkdtempSync(join(tmpdir(), "aks-bootstrap-"));
    return { root, run: runLocally, close: () => rmdirSync(root) };
  }
  mkdirSync(folder, { recursive: true });
  return { root: resolve(folder), run: runLocally, close: () => undefined };
}
