import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { loadSpec, renderCustomData } from "pulumi-aks-bootstrap/core";
import { asFiles, CLI, folderWith, peakMemory, race, run, scripts, TOP } from "./measure";
import type { Row } from "./measure";
import { creatorAndDestroyer, replacer } from "./provider-inputs";

export function tarOf(count: number): Buffer {
  return execFileSync("tar", ["-cC", folderWith(scripts(count, 0)), "opt"], { maxBuffer: Infinity });
}

export async function applyOnDisk(): Promise<Row[]> {
  const rows: Row[] = [];
  for (const count of [20, 200]) {
    const [input, cwd] = [tarOf(count), folderWith()];
    const [ours = NaN, peer] = await race(21, await replacer(count, { root: folderWith() }, ""), () =>
      run("sh", ["-c", "tar -x && sync"], { input, cwd }),
    );
    rows.push({
      work: `apply ${count} files, on disk`,
      unit: "ms",
      ours,
      peerName: "`tar -x` and `sync`",
      peer,
      limit: 4,
    });
  }
  return rows;
}

/** `count` files of one line, dealt out over `folders` folders. */
function smallFiles(count: number, folders: number, content: string): Record<string, string> {
  return Object.fromEntries(
    Array.from({ length: count }, (_, file) => [`/opt/app/${file % folders}/${file}.conf`, `${content} ${file}\n`]),
  );
}

export async function destroyMany(): Promise<Row[]> {
  const contenders = await creatorAndDestroyer(smallFiles(2000, 1, "new"), { root: folderWith() });
  const [peer, ours = NaN] = await race(5, ...contenders);
  return [{ work: "destroy 2,000 files", unit: "ms", ours, peerName: "creating them", peer, limit: 3 }];
}

/** The system calls that flush a file or a file system, while the CLI replaces 200 files. */
async function countSyncs(folders: number): Promise<number> {
  const root = folderWith(smallFiles(200, folders, "old"));
  const spec = { distro: "other", files: asFiles(smallFiles(200, folders, "new")) };
  const cwd = folderWith({ "spec.json": JSON.stringify(spec) });
  const apply = [process.execPath, CLI, "apply", "spec.json", "--root", root];
  await run("strace", ["-f", "-o", "trace", "-e", "trace=sync,syncfs,fsync,fdatasync", ...apply], { cwd });
  return readFileSync(join(cwd, "trace"), "utf8").match(/^\d+ +\w*sync\w*\(/gm)?.length ?? NaN;
}

export async function syncsForManyFolders(): Promise<Row[]> {
  const [ours, peer] = [await countSyncs(200), await countSyncs(1)];
  return [{ work: "a change in 200 folders", unit: "syncs", ours, peerName: "in one folder", peer, limit: 1 }];
}

export async function laterBoot(): Promise<Row[]> {
  const customData = renderCustomData(loadSpec(join(TOP, "test/fixtures/node.yaml")));
  const cwd = folderWith({ boothook: gunzipSync(Buffer.from(customData, "base64")), empty: "" });
  const root = folderWith();
  // In a loop, because starting a process from Node costs more than either.
  const hundredTimes = (script: string) => (): Promise<string> =>
    run("bash", ["-ec", 'for _ in {1..100}; do bash "$0" "$1"; done', script, root], { cwd });
  const [ours = NaN, peer = NaN] = await race(7, hundredTimes("boothook"), hundredTimes("empty"));
  return [
    {
      work: "a later boot",
      unit: "ms",
      ours: ours / 100,
      peerName: "bash on an empty script",
      peer: peer / 100,
      limit: 3,
    },
  ];
}

export async function tenTimesTheSize(): Promise<Row[]> {
  const applyArgs = (count: number): (() => string[]) => {
    const folder = folderWith({ "spec.json": JSON.stringify({ distro: "other", files: asFiles(scripts(count, 0)) }) });
    return () => [CLI, "apply", join(folder, "spec.json"), "--root", folderWith()];
  };
  const [large, usual] = [applyArgs(200), applyArgs(20)];
  const [ours = NaN, peer] = await race(
    7,
    () => run(process.execPath, large()),
    () => run(process.execPath, usual()),
  );
  return [
    { work: "render and apply 200 files, by the CLI", unit: "ms", ours, peerName: "20 files", peer, limit: 12 },
    {
      work: "its memory",
      unit: "MB",
      ours: await peakMemory(process.execPath, large()),
      peerName: "the budget",
      peer: 256,
      limit: 1,
    },
  ];
}
