import assert from "node:assert/strict";
import fs from "node:fs";
import { ROLLOUT_OWNER } from "../../core/plan/plan";
import { exists, NOTHING_SKIPPED, read, scratch, snapshot, STATE, write } from "../support/files";
import { image, Repo } from "../support/hotfixes";
import { applyFiles, asFiles, boot, ownedBy } from "../support/node";
import { assertHidden, sample, TOKEN_SECRET } from "../support/specs";

describe("the applier at first boot", () => {
  it("writes the contract even when provision.complete exists, and logs no token", async () => {
    const root = scratch({ "/opt/azure/containers/provision.complete": "" });
    const { code, output } = await boot(root, sample);
    assert.equal(code, 0);
    assert.match(read(root, "/var/lib/kubelet/bootstrap-kubeconfig"), new RegExp(TOKEN_SECRET));
    assertHidden(output + JSON.stringify(snapshot(root + STATE)), TOKEN_SECRET);
  });

  it("runs once for an instance and plan, and again for another of either", async () => {
    const root = scratch();
    const edited = { "/etc/default/kubelet": "edited" };
    await boot(root, sample);
    const before = snapshot(write(root, edited), NOTHING_SKIPPED);
    assert.equal((await boot(root, sample)).output, "");
    assert.deepEqual(snapshot(root, NOTHING_SKIPPED), before);
    await boot(root, sample, { INSTANCE_ID: "captured" });
    assert.notEqual(read(root, "/etc/default/kubelet"), "edited");
    await boot(write(root, edited), { ...sample, files: [] }, { INSTANCE_ID: "captured" });
    assert.notEqual(read(root, "/etc/default/kubelet"), "edited");
  });

  it("reports a failed configuration as JSON, and takes back only its own files", async () => {
    const root = scratch({ "/opt/azure/containers/provision.complete": "" });
    const spec = { distro: "ubuntu", files: [{ path: '/a "quoted\\ é', content: "x" }] };
    fs.mkdirSync(root + spec.files[0].path);
    assert.equal((await boot(root, spec)).code, 2);
    const result = JSON.parse(read(root, "/var/log/azure/aks/provision.json"));
    assert.equal(result.ExitCode, "2");
    assert.match(result.Error, /refused \/a .* is a directory/);
    fs.rmdirSync(root + spec.files[0].path);
    assert.equal((await boot(root, spec)).code, 0);
    assert.deepEqual(
      [exists(root, "/var/log/azure/aks/provision.json"), exists(root, "/opt/azure/containers/provision.complete")],
      [false, true],
    );
  });

  it("leaves alone what a FlexNode has written since a first attempt failed", async () => {
    const root = scratch({ "/blocked/x": "" });
    const spec = { distro: "ubuntu", files: asFiles({ "/a": "old", "/b": "old", "/blocked": "old" }) };
    assert.equal((await boot(root, spec)).code, 2);
    fs.rmSync(`${root}/blocked`, { recursive: true });
    await applyFiles(root, { "/a": "newer" }, ownedBy("ssh"));
    assert.equal((await boot(root, spec)).code, 0);
    assert.deepEqual(snapshot(root), { "/a": "644 newer", "/b": "644 old", "/blocked": "644 old" });
  });

  it("writes over the claims of a ledger that came with a captured image", async () => {
    const root = scratch();
    await applyFiles(root, { "/a": "the image's" }, ownedBy("ssh"));
    await boot(root, { distro: "ubuntu", files: asFiles({ "/a": "new" }) });
    assert.equal(read(root, "a"), "new");
  });
});

describe("what a first boot has written", () => {
  const specOf = (tree) => ({ distro: "ubuntu", files: asFiles(tree) });
  const rollOut = (root, tree) => applyFiles(root, tree, { owner: ROLLOUT_OWNER });

  it("is given back by its pool's rollout once it leaves the config, a hotfix too", async () => {
    const root = scratch({ ...image(), "/a": "the image's" });
    const before = snapshot(root);
    const repo = new Repo().fix("fixed", "cse_config.sh");
    await repo.build();
    assert.equal((await boot(root, repo.spec({ delivery: "delta" }, specOf({ "/a": "ours", "/new/b": "" })))).code, 0);
    assert.equal((await rollOut(root, {})).code, 0);
    assert.deepEqual([snapshot(root), exists(root, "/new")], [before, false]);
  });

  it("is the host's own to a FlexNode, whose claim a rollout then respects", async () => {
    const root = scratch();
    await boot(root, specOf({ "/a": "booted", "/b": "booted" }));
    await applyFiles(root, { "/a": "ssh" }, ownedBy("ssh"));
    const { code, lines } = await rollOut(root, { "/a": "pool", "/b": "pool" });
    assert.deepEqual([code, lines[0].subject, read(root, "/b")], [2, "/a", "booted"]);
    await applyFiles(root, {}, ownedBy("ssh"));
    assert.equal(read(root, "/a"), "booted");
  });

  it("is part of the image once that is captured", async () => {
    const root = scratch();
    await boot(root, specOf({ "/baked": "", "/a": "baked" }));
    await boot(root, specOf({ "/a": "booted" }), { INSTANCE_ID: "captured" });
    await rollOut(root, {});
    assert.deepEqual(snapshot(root), { "/baked": "644 ", "/a": "644 baked" });
  });

  for (const id of [ROLLOUT_OWNER.id, "any-other"]) {
    it(`is not written again, after a failure, over what the owner ${id} has brought since`, async () => {
      const root = scratch({ "/blocked/x": "" });
      const spec = specOf({ "/a": "old", "/blocked": "old" });
      assert.equal((await boot(root, spec)).code, 2);
      await applyFiles(root, { "/a": "newer" }, { owner: { ...ROLLOUT_OWNER, id } });
      assert.deepEqual([(await boot(root, spec)).code, read(root, "/a")], [0, "newer"]);
    });
  }

  it("is finished after a failure that left only its hotfix in the ledger", async () => {
    const root = scratch({ ...image(), "/blocked/x": "" });
    const repo = new Repo().fix("fixed", "cse_config.sh");
    await repo.build();
    const spec = repo.spec({ delivery: "delta" }, specOf({ "/blocked": "ours" }));
    assert.equal((await boot(root, spec)).code, 2);
    assert.match(read(root, STATE, "instance-ledger"), /\tboot-hotfix\t/);
    fs.rmSync(`${root}/blocked`, { recursive: true });
    assert.deepEqual([(await boot(root, spec)).code, read(root, "/blocked")], [0, "ours"]);
  });
});
