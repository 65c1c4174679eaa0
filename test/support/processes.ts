import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import type { SpawnOptions } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { TOP } from "./files";

export type RunOptions = SpawnOptions & { input?: string | Buffer };

export function start(command: string, args: string[], { input = "", ...options }: RunOptions = {}) {
  const child = spawn(command, args, { ...options, stdio: "pipe" });
  child.stdin.on("error", () => undefined).end(input);
  const result = Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]).then(
    ([stdout, stderr]) => ({
      code: child.exitCode,
      stdout,
      stderr,
      output: stdout + stderr,
    }),
  );
  return { child, result };
}

export const run = (command: string, args: string[], options?: RunOptions) => start(command, args, options).result;

/** Runs a command that must succeed, and returns what it printed. */
export async function must(command: string, args: string[], options?: RunOptions) {
  const { code, stdout, output } = await run(command, args, options);
  assert.equal(code, 0, `${command} ${args.join(" ")}\n${output}`);
  return stdout.trimEnd();
}

export const CLI = join(TOP, "dist/cli/main.js");
export const cli = (args: string[], options?: RunOptions) => run(process.execPath, [CLI, ...args], options);

/** A probe that is costly, or slowed by a busy machine, is tried less often. */
export async function until<T>(what: string, probe: () => T | Promise<T>, seconds = 120): Promise<NonNullable<T>> {
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline;) {
    const start = Date.now();
    const value = await probe();
    if (value) return value;
    await sleep(Math.min(100 + 3 * (Date.now() - start), 1000));
  }
  throw new Error(`gave up waiting for ${what}`);
}
