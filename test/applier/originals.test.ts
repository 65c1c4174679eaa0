// The copies that the applier keeps of the host's own files.
import assert from "node:assert/strict";
import fs from "node:fs";
import { exists, link, linksOf, scratch, snapshot, STATE, write } from "../support/files";
import { applyFiles, applyStream, asFiles, boot, checkedBy, ownedBy, streamOf } from "../support/node";

const ME = ownedBy("me");
const LEAVING = ownedBy("me", { isLeaving: true });
const HOST = { "/etc/app/conf": ["host's", 0o640], "/etc/b": "host's" };
const OURS = { "/etc/app/conf": "ours", "/etc/b": "ours" };

const kept = (root: string) => snapshot(root + STATE, /^(?!\/originals)/);
const stateFiles = (root: string) => fs.readdirSync(root + STATE);

describe("the host's originals", () => {
  it("do not stay after three creates and destroys, nor does a script's output", async () => {
    const links = { "/etc/systemd/system/a.wants/off.service": "/lib/systemd/system/off.service" };
    const root = link(scratch(HOST), links);
    const before = snapshot(root);
    const spec = { files: asFiles(OURS), units: [{ name: "off.service", enabled: false }] };
    for (const id of ["1", "2", "3"]) {
      await applyStream(root, streamOf(spec, ownedBy(id)));
      assert.deepEqual([Object.values(kept(root)), linksOf(root)], [["640 host's", "644 host's"], {}]);
      write(root + STATE, { "script-output": "what a script printed at a boot" });
      await applyFiles(root, {}, ownedBy(id, { isLeaving: true }));
    }
    assert.deepEqual([snapshot(root), linksOf(root), stateFiles(root)], [before, links, ["ledger", "status"]]);
  });

  it("go one by one as their files leave the plan, even if a service then rewrites the file", async () => {
    const root = scratch(HOST);
    await applyFiles(root, OURS, ME);
    await applyFiles(root, { "/etc/b": "ours" }, { ...ME, ...checkedBy("echo rewritten >etc/app/conf") });
    assert.deepEqual(kept(root), { "/originals-1/etc/b": "644 host's" });
    assert.ok(!exists(root, STATE, "originals-1/etc/app"));
  });

  it("come back when their giving back is rolled back, and are not kept for a change that is", async () => {
    const root = scratch(HOST);
    await applyFiles(root, OURS, { ...ME, ...checkedBy("false") });
    assert.deepEqual(stateFiles(root), ["status"]);
    await applyFiles(root, OURS, ME);
    const before = kept(root);
    await applyFiles(root, {}, { ...ME, hold: { id: "a", seconds: 60 } });
    await applyFiles(root, {}, {}, { mode: "undo" });
    assert.deepEqual([kept(root), snapshot(root)], [before, snapshot(scratch(OURS))]);
  });

  it("stay, and are named, if they cannot be put back; until the host has them again", async () => {
    const root = scratch(HOST);
    await applyFiles(root, OURS, ME);
    const { lines } = await applyFiles(write(root, { "/etc/b": "edited" }), {}, LEAVING);
    assert.match(lines.find(({ subject }) => subject === "/etc/b")!.reason, /stays in \S+\/originals-1\/etc\/b$/);
    for (const host of [{}, { "/etc/b": ["host's", 0o600] }, HOST]) {
      assert.deepEqual(kept(root), { "/originals-1/etc/b": "644 host's" });
      await applyFiles(write(root, host), OURS, ME);
      await applyFiles(root, {}, LEAVING);
    }
    assert.deepEqual(stateFiles(root), ["ledger", "status"]);
  });

  it("that earlier releases have piled up go too, but for one that differs from the host's file", async () => {
    const root = write(scratch(HOST), { "/etc/c": "host's" });
    for (const folder of ["originals", "originals-1", "originals-2"]) write(`${root}${STATE}/${folder}`, HOST);
    write(root + STATE, { "/originals-2/etc/b": "lost otherwise", "/originals-2/etc/c": "host's" });
    await applyFiles(root, OURS, ME);
    await applyFiles(root, {}, LEAVING);
    assert.deepEqual(kept(root), { "/originals-2/etc/b": "644 lost otherwise" });
  });

  it("stay while another owner needs them, in either ledger, though the file has not changed", async () => {
    const root = scratch(HOST);
    await boot(root, { distro: "ubuntu", files: asFiles({ "/etc/b": "host's" }) });
    await applyFiles(root, { "/etc/app/conf": ["host's", 0o640] }, ownedBy("other"));
    await applyFiles(root, { "/c": "" }, ME);
    assert.deepEqual(Object.keys(kept(root)), ["/originals-1/etc/b", "/originals-2/etc/app/conf"]);
  });

  it("do not pile up over generations of a captured image", async () => {
    const root = scratch(HOST);
    for (const generation of ["1", "2", "3"])
      await boot(root, { distro: "ubuntu", files: asFiles({ "/etc/b": generation }) }, { INSTANCE_ID: generation });
    assert.deepEqual(kept(root), { "/originals-1/etc/b": "644 2" });
  });
});
