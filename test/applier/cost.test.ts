// How much work a change takes, counted in tools started and file systems flushed, so that no clock is involved.
import assert from "node:assert/strict";
import { join } from "node:path";
import type { Plan } from "../../core/plan/plan";
import { MEMORY, OTHER_OWNER, read, scratch, TOP } from "../support/files";
import type { Tree } from "../support/files";
import { applyStream, asFiles, checkedBy, ownedBy, streamOf } from "../support/node";

const treeOf = (files: number, folders: number, content: string): Tree =>
  Object.fromEntries(Array.from({ length: files }, (_, index) => [`/app/${index % folders}/${index}`, content]));

/** Each tool that the applier starts, as its words. */
async function callsOf(root: string, tree: Tree, more: Partial<Plan> = {}, exitCode = 0): Promise<string[][]> {
  const log = join(scratch({ log: "" }, MEMORY), "log");
  const env = { ...process.env, BASH_ENV: join(TOP, "test/support/calls.bash"), CALL_LOG: log };
  const files = asFiles(tree).map((file) => ({ ...file, owner: "app" }));
  const { code, output } = await applyStream(root, streamOf({ files }, { ...ownedBy("me"), ...more }), { env });
  assert.equal(code, exitCode, output);
  return read(log)
    .trimEnd()
    .split("\n")
    .map((line) => line.split(" "));
}

/** The calls of each kind of change, on a host that has the files or lacks them. */
async function lifeOf(files: number, folders: number): Promise<Record<string, string[][]>> {
  const accounts = { "/etc/passwd": `app:x:${OTHER_OWNER}::/:\n` };
  const empty = scratch(accounts, MEMORY);
  const full = scratch({ ...accounts, ...treeOf(files, folders, "host") }, MEMORY);
  return {
    "undo a create": await callsOf(empty, treeOf(files, folders, "1"), checkedBy("false"), 3),
    create: await callsOf(empty, treeOf(files, folders, "1")),
    keep: await callsOf(empty, treeOf(files, folders, "1")),
    destroy: await callsOf(empty, {}),
    replace: await callsOf(full, treeOf(files, folders, "1")),
    "give back": await callsOf(full, {}),
  };
}

function countEach(life: Record<string, string[][]>, count: (calls: string[][]) => number): Record<string, number> {
  return Object.fromEntries(Object.entries(life).map(([change, calls]) => [change, count(calls)]));
}

const starts = (calls: string[][]): number => calls.length;

/** `sync -f` flushes once for each folder that it is given. */
const flushes = (calls: string[][]): number =>
  calls.flatMap(([tool, flag, ...words]) => (tool === "sync" && flag === "-f" ? words.slice(1) : [])).length;

// A tool takes up to 200 paths at once, and these changes stay within that, with the originals that they remove.
describe("the cost of a change", () => {
  let small: Record<string, string[][]>;
  let manyFolders: Record<string, string[][]>;
  before(async () => ([small, manyFolders] = [await lifeOf(1, 1), await lifeOf(41, 41)]));

  it("is no more processes for many files than for one", async () => {
    assert.deepEqual(countEach(await lifeOf(90, 1), starts), countEach(small, starts));
  });

  it("is one more mv for each folder that gets a file, and one more cp where that replaces another", () => {
    const forEachFolder = Object.fromEntries(
      Object.entries(small).map(([change, calls]) => [change, (starts(manyFolders[change]) - starts(calls)) / 40]),
    );
    assert.deepEqual(forEachFolder, { "undo a create": 1, create: 1, keep: 0, destroy: 0, replace: 2, "give back": 2 });
  });

  it("is two flushes of a file system however many of its folders change, and a third to roll back", () => {
    const expected = { "undo a create": 3, create: 2, keep: 0, destroy: 2, replace: 2, "give back": 2 };
    assert.deepEqual([countEach(small, flushes), countEach(manyFolders, flushes)], [expected, expected]);
  });
});
