import assert from "node:assert/strict";
import { join } from "node:path";
import { FIXTURES, foldersOf, scratch, snapshot, STATE } from "../support/files";
import { applyFiles, ownedBy } from "../support/node";
import { savedTree } from "../support/release";

describe("a node's stored formats", () => {
  it("recovers from a version 1 journal, and gives back a version 1 ledger's files", async () => {
    const root = scratch(savedTree(join(FIXTURES, "formats/node-v1.json")));
    assert.equal((await applyFiles(root, {})).code, 0);
    assert.deepEqual(snapshot(root), { "/etc/app.conf": "644 v1" });
    assert.deepEqual(foldersOf(root), ["/etc"]);
    assert.equal((await applyFiles(root, {}, ownedBy("an-id", { formerNames: ["fixture"] }))).code, 0);
    assert.deepEqual(snapshot(root), { "/etc/app.conf": "640 original" });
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
