import { execFileSync, spawn } from "node:child_process";
import type { SpawnOptions } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";

export const TOP: string = join(__dirname, "..");
export const CLI: string = join(TOP, "dist/cli/main.js");

/** One line of the table. It holds when `ours / peer` is at most `limit`. */
export interface Row {
  readonly work: string;
  readonly unit: string;
  readonly ours: number;
  readonly peerName?: string;
  readonly peer?: number;
  readonly limit?: number;
}

const workspace = mkdtempSync(join(tmpdir(), "aks-bench-"));
process.on("exit", () => rmSync(workspace, { recursive: true }));

export function folderWith(files: Readonly<Record<string, string | Buffer>> = {}, mode: number = 0o644): string {
  const folder = mkdtempSync(join(workspace, "f"));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content, { mode });
  }
  return folder;
}

/** `count` scripts of 8 KB, which differ from each other and from those of another `version`. */
export function scripts(count: number, version: number): Record<string, string> {
  const line = (file: number, index: number): string =>
    `echo "file ${file} step ${index} of version ${version}" >>log\n`;
  const body = (file: number): string => Array.from({ length: 220 }, (_, index) => line(file, index)).join("");
  return Object.fromEntries(
    Array.from({ length: count }, (_, file) => [`/opt/app/${file}.sh`, body(file).slice(0, 8192)]),
  );
}

export function asFiles(files: Readonly<Record<string, string>>): { path: string; content: string }[] {
  return Object.entries(files).map(([path, content]) => ({ path, content }));
}

type Options = SpawnOptions & { input?: Buffer; onStart?: (pid: number) => void };

export async function run(
  command: string,
  args: readonly string[],
  { input, onStart, ...options }: Options = {},
): Promise<string> {
  const child = spawn(command, args, { ...options, stdio: "pipe" });
  if (child.pid) onStart?.(child.pid);
  child.stdin.on("error", () => undefined).end(input);
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  if (child.exitCode !== 0) throw new Error(`${command} ${args.join(" ")}\n${stdout}${stderr}`);
  return stdout;
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return ((sorted[(sorted.length - 1) >> 1] ?? NaN) + (sorted[sorted.length >> 1] ?? NaN)) / 2;
}

/** `prepare` runs before each turn, and is not timed. */
type Rounds = number | { readonly rounds: number; readonly prepare: () => Promise<unknown> };

/** Runs the contenders in turn, so that a slow moment hits them alike. Round 0 warms up. Gives median milliseconds. */
export async function race(
  how: Rounds,
  ...contenders: readonly ((round: number) => Promise<unknown>)[]
): Promise<number[]> {
  const { rounds, prepare } = typeof how === "number" ? { rounds: how, prepare: undefined } : how;
  const times = contenders.map((): number[] => []);
  for (let round = 0; round <= rounds; round++) {
    for (const [index, contender] of contenders.entries()) {
      await prepare?.();
      execFileSync("sync");
      const start = performance.now();
      await contender(round);
      if (round > 0) times[index]?.push(performance.now() - start);
    }
  }
  return times.map(median);
}

/** The most megabytes that a command and its children held at once, sampled every 50 ms. */
export async function peakMemory(
  command: string,
  args: readonly string[],
  options: SpawnOptions = {},
): Promise<number> {
  let peak = 0;
  let timer: NodeJS.Timeout | undefined;
  const onStart = (pid: number): void => {
    timer = setInterval(() => {
      const table = execFileSync("ps", ["-eo", "pid=,ppid=,rss="], { encoding: "utf8" });
      const rows = table.split("\n").map((line) => line.trim().split(/\s+/).map(Number));
      const total = (id: number): number =>
        rows.reduce((sum, [own = 0, parent, rss = 0]) => sum + (own === id ? rss : parent === id ? total(own) : 0), 0);
      peak = Math.max(peak, total(pid) / 1024);
    }, 50);
  };
  await run(command, args, { ...options, onStart }).finally(() => clearInterval(timer));
  return peak;
}
