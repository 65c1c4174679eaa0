import assert from "node:assert/strict";
import { join } from "node:path";
import { applierInput } from "../../core/plan/invocation";
import { EMPTY_PLAN } from "../../core/plan/plan";
import { apply } from "../../machines/applier";
import { runLocally } from "../../machines/folder";
import { exists, FIXTURES, foldersOf, NOTHING_SKIPPED, read, scratch, snapshot, STATE, write } from "../support/files";
import { payloadFile } from "../support/hotfixes";
import { applyFiles, boot, checkedBy, ownedBy, streamOf, withReport } from "../support/node";
import { run } from "../support/processes";
import { savedTree } from "../support/release";
import { Sweep, unpack } from "../support/sweep";

const OWNER = ownedBy("an-id", { formerNames: ["fixture"] });
const interrupted = () => scratch(savedTree(join(FIXTURES, "formats/node-v1.json")));

/** A plan with no owner rolls the journal back, and leaves the ledger at version 1. */
async function settled() {
  const root = interrupted();
  assert.equal((await applyFiles(root, {})).code, 0);
  assert.match(read(root, STATE, "ledger"), /^#aks-bootstrap-ledger\t1\n/);
  return root;
}

describe("a node's stored formats", () => {
  it("recovers from a version 1 journal, and gives back a version 1 ledger's files", async () => {
    const root = await settled();
    assert.deepEqual([snapshot(root), foldersOf(root)], [{ "/etc/app.conf": "644 v1" }, ["/etc"]]);
    assert.equal((await applyFiles(root, {}, OWNER)).code, 0);
    assert.deepEqual([snapshot(root), exists(root, STATE, "originals")], [{ "/etc/app.conf": "640 original" }, false]);
  });

  it("are left untouched by the applier alone, which asks for the migration", async () => {
    for (const root of [interrupted(), await settled()]) {
      const before = snapshot(root, NOTHING_SKIPPED);
      const input = applierInput("apply", root, streamOf({}, OWNER));
      const { code, lines } = await withReport(run("bash", ["--norc", "-s"], { input }));
      assert.deepEqual([code, lines[0].code, snapshot(root, NOTHING_SKIPPED)], [2, "old-format", before]);
    }
  });

  it("have the migration sent only until they are upgraded", async () => {
    const sent: boolean[] = [];
    const run = (input: string) => (sent.push(input.includes("upgrade_ledger_record")), runLocally(input));
    const transport = { root: interrupted(), run, close() {} };
    for (let time = 0; time < 2; time++)
      assert.equal((await apply(transport, { ...EMPTY_PLAN, ...OWNER })).exitCode, 0);
    assert.deepEqual(sent, [false, true, false]);
  });

  it("give a dry run the true answer at version 1, and are not written by it", async () => {
    for (const [root, expected] of [
      [await settled(), ["applied reverted"]],
      [interrupted(), ["applied removed", "applied reverted", "pending will be rolled back first"]],
    ]) {
      const before = snapshot(root, NOTHING_SKIPPED);
      const { code, lines } = await applyFiles(root, {}, OWNER, { mode: "dry-run" });
      const said = lines.map(({ action, reason }) => `${action} ${reason}`).sort();
      assert.deepEqual([code, said, snapshot(root, NOTHING_SKIPPED)], [0, expected, before]);
    }
  });

  it("open again when a rollback brings the version 1 ledger back", async () => {
    const root = await settled();
    assert.equal((await applyFiles(root, {}, { ...OWNER, ...checkedBy("false") })).code, 3);
    await applyFiles(root, {}, { ...OWNER, hold: { id: "a", seconds: 60 } });
    assert.equal((await applyFiles(root, {}, OWNER)).code, 0);
    assert.deepEqual(snapshot(root), { "/etc/app.conf": "640 original" });
  });

  it("lose nothing to a kill or a failure at any step of the migration", async () => {
    const sweep = new Sweep();
    const plan = streamOf({ files: [{ path: "/etc/app.conf", content: "v1" }] }, OWNER);
    const crashes = await sweep.crashesOf(interrupted(), plan);
    const roots = [...new Map(crashes.map(({ digest, archive }) => [digest, archive])).values()].map(unpack);
    for (const { at } of crashes.filter(({ step }) => /^(mv|rm|rmdir|sync) /.test(step))) {
      roots.push(interrupted());
      await sweep.strike(roots.at(-1)!, plan, "fail", at);
    }
    for (const root of roots) {
      const { code, output } = await applyFiles(root, {}, OWNER);
      assert.deepEqual(
        [code, snapshot(root), foldersOf(root)],
        [0, { "/etc/app.conf": "640 original" }, ["/etc"]],
        output,
      );
    }
  });

  it("sweeps up after a change that release 0.1 committed", async () => {
    const { [`${STATE}/journal`]: journal, ...rest } = savedTree(join(FIXTURES, "formats/node-v1.json"));
    const root = scratch({ ...rest, [`${STATE}/scratch`]: journal });
    assert.equal((await applyFiles(root, {})).code, 0);
    assert.deepEqual(snapshot(root), { "/etc/app.conf": "644 v2", "/etc/new/b.conf": "644 v2" });
  });

  it("let a first boot respect a captured image's version 1 ledger, which a FlexNode can then still use", async () => {
    const root = write(await settled(), { "/etc/os-release": "ID=ubuntu\n" });
    const hotfix = { path: payloadFile({ path: "/etc/app.conf", content: "fixed" }) };
    const { code, output } = await boot(root, { distro: "ubuntu", hotfix, files: [{ path: "/a", content: "new" }] });
    assert.deepEqual([code, read(root, "/etc/app.conf"), read(root, "/a")], [0, "v1", "new"], output);
    await applyFiles(root, {}, OWNER);
    assert.equal(read(root, "/etc/app.conf"), "original");
  });

  it("stop a first boot under an open version 1 journal, until any other run has rolled it back", async () => {
    const root = interrupted();
    const spec = { distro: "ubuntu", files: [{ path: "/a", content: "new" }] };
    assert.deepEqual([(await boot(root, spec)).code, exists(root, "/a")], [4, false]);
    await applyFiles(root, {});
    assert.equal((await boot(root, spec)).code, 0);
    assert.deepEqual(snapshot(root), { "/a": "644 new", "/etc/app.conf": "644 v1" });
  });

  it("touches nothing under a journal or ledger of a later version", async () => {
    for (const [kind, expected] of [
      ["journal", 4],
      ["ledger", 2],
    ]) {
      const root = scratch({ [`${STATE}/${kind}`]: `#aks-bootstrap-${kind}\t3\n#end\n` });
      assert.equal((await applyFiles(root, { "/a": "new" }, ownedBy("mine"))).code, expected);
      assert.deepEqual(snapshot(root), {});
    }
  });
});
