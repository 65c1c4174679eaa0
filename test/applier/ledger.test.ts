import assert from "node:assert/strict";
import fs from "node:fs";
import { exists, foldersOf, MEMORY, scratch, snapshot, write } from "../support/files";
import { applyFiles, checkedBy, ownedBy } from "../support/node";

describe("the applier with an owner", () => {
  const mine = ownedBy("mine");

  it("gives back the host's originals after any number of versions", async () => {
    const root = scratch({ "/etc/own": ["host's", 0o640], "/etc/edited": "host's", "/etc/same": "same" });
    const before = snapshot(root);
    await applyFiles(
      root,
      { "/etc/own": "v1", "/etc/edited": "v1", "/etc/same": "same", "/new/a/b": "v1", "/new/a/c": "v1" },
      mine,
    );
    await applyFiles(root, { "/etc/own": "v2", "/etc/edited": "v2", "/etc/same": "v2", "/new/a/b": "v2" }, mine);
    assert.ok(!exists(root, "/new/a/c"));
    write(root, { "/etc/edited": "someone else's" });
    const { lines } = await applyFiles(root, {}, mine);
    assert.deepEqual(snapshot(root), { ...before, "/etc/edited": "644 someone else's" });
    assert.ok(!exists(root, "new"));
    assert.ok(lines.some(({ action, subject }) => action === "skipped" && subject === "/etc/edited"));
  });

  it("keeps two owners apart, and lets one change its name", async () => {
    const root = scratch();
    await applyFiles(root, { "/a": "mine" }, mine);
    const second = await applyFiles(root, { "/a": "theirs", "/b": "theirs" }, ownedBy("theirs"));
    assert.deepEqual([second.code, second.lines.at(-1)!.reason], [2, "claimed by mine"]);
    await applyFiles(root, { "/b": "theirs" }, ownedBy("theirs"));
    await applyFiles(root, { "/a": "mine" }, ownedBy("mine", { name: "renamed" }));
    assert.equal((await applyFiles(root, { "/a": "" }, ownedBy("theirs"))).lines[0].reason, "claimed by renamed");
    await applyFiles(root, {}, ownedBy("mine"));
    assert.deepEqual(snapshot(root), { "/b": "644 theirs" });
  });

  it("refuses a required service that is missing or masked, and takes a template", async () => {
    const root = scratch({
      "/lib/systemd/system/a.service": "",
      "/lib/systemd/system/t@.service": "",
      "/etc/systemd/system/x": "",
    });
    const codeFor = async (...units) =>
      (await applyFiles(root, {}, { requirements: units.map((unit) => ({ kind: "service", unit })) })).code;
    assert.deepEqual([await codeFor("a.service", "t@x.service"), await codeFor("b.service")], [0, 2]);
    fs.symlinkSync("/dev/null", `${root}/etc/systemd/system/a.service`);
    assert.equal(await codeFor("a.service"), 2);
  });

  for (const step of ["update", "destroy"]) {
    it(`follows a folder that was moved and linked, when the next step is ${step}`, async () => {
      const root = scratch({ "/etc/app/conf": ["host's", 0o640], "/data/x": "" });
      const tree = (word) => ({ "/etc/app/conf": word, "/etc/app/keys/secret": word });
      await applyFiles(root, tree("v1"), mine);
      fs.renameSync(`${root}/etc/app`, `${root}/data/app`);
      fs.symlinkSync("../data/app", `${root}/etc/app`);
      if (step === "update") assert.equal((await applyFiles(root, tree("v2"), mine)).code, 0);
      assert.equal((await applyFiles(root, {}, mine)).code, 0);
      assert.deepEqual(snapshot(`${root}/data`), { "/app/conf": "640 host's", "/x": "644 " });
      assert.ok(!exists(root, "data/app/keys"));
    });
  }

  for (const [whose, host] of Object.entries({
    "its own": {},
    "the host's": { "/etc/site/conf": ["host's", 0o640] },
  })) {
    it(`turns ${whose} file into a folder and back, each in one change that can be undone`, async () => {
      const root = scratch({ "/etc/site/other": "", ...host });
      const start = snapshot(root);
      for (const path of ["/etc/site/conf", "/etc/site/conf/a/b", "/etc/site/conf", "/etc/site/conf/a"]) {
        const before = [snapshot(root), foldersOf(root)];
        assert.equal((await applyFiles(root, { [path]: "x" }, { ...mine, ...checkedBy("false") })).code, 3);
        assert.deepEqual([snapshot(root), foldersOf(root)], before);
        assert.equal((await applyFiles(root, { [path]: "x" }, mine)).code, 0);
        assert.deepEqual(snapshot(root), { "/etc/site/other": "644 ", [path]: "644 x" });
      }
      await applyFiles(root, {}, mine);
      assert.deepEqual([snapshot(root), foldersOf(root)], [start, ["/etc", "/etc/site"]]);
    });
  }

  it("takes files over from another resource of the same name, with a warning, and deletes none", async () => {
    const root = scratch({ "/both": "host's" });
    const [first, second] = ["1", "2"].map((id) => ownedBy(id, { name: "edge" }));
    await applyFiles(root, { "/both": "first", "/first": "first" }, first);
    const { lines } = await applyFiles(root, { "/both": "second" }, second);
    assert.deepEqual(
      lines.filter(({ code }) => code === "taken-over").map(({ subject }) => subject),
      ["/both"],
    );
    assert.deepEqual(snapshot(root), { "/both": "644 second", "/first": "644 first" });
    await applyFiles(root, {}, first);
    assert.deepEqual(snapshot(root), { "/both": "644 second" });
    await applyFiles(root, {}, second);
    assert.deepEqual(snapshot(root), { "/both": "644 host's" });
  });

  it("removes the folders that it made, whichever update made them, unless someone else uses them", async () => {
    const root = scratch();
    await applyFiles(root, { "/a/b/1": "", "/used/1": "" }, mine);
    await applyFiles(root, { "/a/b/1": "", "/a/b/c/2": "", "/used/1": "" }, mine);
    await applyFiles(write(root, { "/used/theirs": "" }), { "/a/b/c/2": "", "/a/3": "" }, mine);
    await applyFiles(root, {}, mine);
    assert.deepEqual(foldersOf(root), ["/used"]);
  });

  it("makes, rolls back and gives back 400 folders with paths of 1,000 bytes", async () => {
    const root = scratch({}, MEMORY);
    const paths = Array.from(
      { length: 400 },
      (_, index) => `${`/${"a".repeat(249)}`.repeat(3)}/${String(index).padEnd(247, "b")}/f`,
    );
    const tree = (word) => Object.fromEntries(paths.map((path) => [path, word]));
    // A command line may take a quarter of the stack, so these paths do not fit in one.
    const env = { ...process.env, BASH_ENV: `${scratch({ limit: "ulimit -s 1200" })}/limit` };
    const apply = async (files, more = {}) => (await applyFiles(root, files, { ...mine, ...more }, { env })).code;
    assert.deepEqual([await apply(tree("1"), checkedBy("false")), foldersOf(root)], [3, []]);
    assert.deepEqual([await apply(tree("1")), foldersOf(root).length], [0, 403]);
    assert.deepEqual([await apply({}), foldersOf(root)], [0, []]);
  });
});
