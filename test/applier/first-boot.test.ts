import assert from "node:assert/strict";
import fs from "node:fs";
import { exists, NOTHING_SKIPPED, read, scratch, snapshot, STATE, write } from "../support/files";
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
