import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { parse } from "yaml";
import { renderCustomData } from "../../core";
import { exists, read, scratch, snapshot, write } from "../support/files";
import { ARTIFACTS, IMAGE, Repo, script } from "../support/hotfixes";
import { SCRIPTS } from "../support/node";
import { filesOf, refusal } from "../support/specs";

const pointerOf = (repo: Repo) => JSON.parse(read(repo.channel, "hotfix.json"));
const shipped = (spec) =>
  Object.fromEntries(
    Object.entries(filesOf(spec)).map(([path, { content }]) => [
      path.replace(`${SCRIPTS}/`, ""),
      /(\w+)\n$/.exec(content)![1],
    ]),
  );

async function assertFails(repo: Repo, message: RegExp, flags = {}) {
  const before = exists(repo.channel) && snapshot(repo.channel);
  const { code, stderr } = await repo.tryBuild(flags);
  assert.equal(code, 2, stderr);
  assert.match(stderr, message);
  assert.deepEqual(exists(repo.channel) && snapshot(repo.channel), before);
}

describe("hotfix build", () => {
  it("writes a package in AgentBaker's format, and then leaves every byte alone", async () => {
    const repo = new Repo().fix("fixed", "mariner/cse_helpers_mariner.sh");
    assert.equal(await repo.build(), "202608.04.1");
    assert.deepEqual(pointerOf(repo), { version: "202608.04.1", hotfixes: { "202608.04": "202608.04.1" } });
    const payload = (name) => read(repo.channel, "202608.04.1", `rendered_nodecustomdata_${name}.yml`);
    assert.match(payload("mariner"), /^#cloud-config\n/);
    const [{ content, ...entry }] = parse(payload("mariner"), { version: "1.1" }).write_files;
    assert.deepEqual(entry, {
      path: `${SCRIPTS}/provision_source_distro.sh`,
      permissions: "0744",
      encoding: "gzip",
      owner: "root",
    });
    assert.equal(gunzipSync(content).toString(), script("mariner/cse_helpers_mariner.sh", "fixed"));
    for (const name of ["ubuntu", "acl", "azlosguard", "flatcar"])
      assert.deepEqual(parse(payload(name)), { write_files: [] });

    const before = snapshot(repo.channel);
    assert.equal(await repo.commit({ "../elsewhere": "x" }).build(), "202608.04.1");
    assert.deepEqual(snapshot(repo.channel), before);
  });

  it("upstream fault 5, a second hotfix forgets the first: here it carries it, or is refused", async () => {
    const repo = new Repo().fix("first", "cse_main.sh");
    await repo.build();
    repo.fix("second", "cse_config.sh");
    await assertFails(repo, /--base must be the image's commit/, { base: "HEAD~" });
    await assertFails(repo, /would lose the fix to .*provision.sh/, { ignore: "cse_main.sh" });
    assert.equal(await repo.build(), "202608.04.2");
    assert.deepEqual(shipped(repo.spec()), { "provision.sh": "first", "provision_configs.sh": "second" });

    repo.git("checkout", "-q", "image");
    await assertFails(repo.fix("third", "cse_start.sh"), /would lose the fix/);
    await repo.fix("first", "cse_main.sh").fix("second", "cse_config.sh").build();
    assert.equal(Object.keys(shipped(repo.spec())).length, 3);
  });

  it("goes on shipping a file whose fix was reverted, for the nodes that have it", async () => {
    const repo = new Repo().fix("first", "cse_main.sh");
    await repo.build();
    await repo.fix("old", "cse_main.sh").build();
    assert.deepEqual(shipped(repo.spec()), { "provision.sh": "old" });
  });

  it("goes back to an earlier hotfix by its folder, or by a revert, but not by an older head", async () => {
    const repo = new Repo().fix("good", "cse_main.sh");
    const first = await repo.build();
    await repo.fix("bad", "cse_main.sh", "cse_config.sh").build();
    assert.deepEqual(shipped(repo.spec({ path: join(repo.channel, first) })), { "provision.sh": "good" });
    await assertFails(repo, /would lose the fix/, { head: "HEAD~" });
    repo.git("revert", "--no-edit", "HEAD");
    assert.equal(await repo.build(), "202608.04.3");
    assert.deepEqual(shipped(repo.spec()), { "provision.sh": "good", "provision_configs.sh": "old" });
  });

  it("upstream fault 3, an unmapped change is dropped silently: here it fails, unless ignored", async () => {
    const repo = new Repo().fix("fixed", "cse_main.sh", "cse_cmd.sh");
    await assertFails(repo, /artifacts\/cse_cmd.sh: changed, but maps to no file/);
    assert.equal(await repo.build({ ignore: `${ARTIFACTS}/cse_cmd.sh` }), "202608.04.1");
  });

  it("fails, naming each file, on a deleted source, template syntax and CRLF", async () => {
    const repo = new Repo();
    fs.rmSync(join(repo.folder, ARTIFACTS, "cse_start.sh"));
    repo.commit({ "cse_config.sh": "a\n{{GetVariable}}\n", "cse_main.sh": "#!/bin/sh\r\n" });
    await assertFails(
      repo,
      /cse_config.sh: holds template syntax on line 2.*\n.*cse_main.sh: .*CRLF.*\n.*cse_start.sh: was deleted/,
    );
    await assertFails(repo, /nope is not a commit/, { base: "nope" });
    await assertFails(repo, /leading zeros/, { "image-version": "202608.4.0" });
  });

  it("follows a map of its own", async () => {
    const repo = new Repo().fix("fixed", "cse_cmd.sh").commit({ "new.sh": "{{.Id}} kept\n" });
    const files =
      "- {source: cse_cmd.sh, path: /opt/cmd, permissions: 0750, distros: [mariner]}\n- {source: new.sh, path: /opt/new, literal: true, keepOnCustomImage: true}";
    const folder = scratch({
      "map.yaml": `version: 1\nwatch: ./${ARTIFACTS}/\nfiles:\n${files}`,
      "typo.yaml": "watch: typo\nfiles: []",
    });
    await assertFails(repo, /neither commit has the watched folder/, { map: join(folder, "typo.yaml") });
    await repo.build({ map: join(folder, "map.yaml") });
    assert.deepEqual(shipped(repo.spec()), { "/opt/new": "kept" });
    const custom = filesOf(repo.spec({}, { distro: "azurelinux", customImage: true }));
    assert.deepEqual(
      Object.entries(custom).map(([path, { mode }]) => [path, mode]),
      [["/opt/cmd", "0750"]],
    );
  });

  it("retires one image's hotfix, and never uses its version again", async () => {
    const repo = new Repo().fix("fixed", "cse_main.sh");
    await repo.build();
    await repo.build({ "image-version": "202609.01.0" });
    await repo.retire("202609.01.0");
    assert.deepEqual(pointerOf(repo), { version: "202608.04.1", hotfixes: { "202608.04": "202608.04.1" } });
    await repo.retire();
    assert.deepEqual([shipped(repo.spec()), shipped(repo.spec({ path: join(repo.channel, "202608.04.1") }))], [{}, {}]);
    assert.match(
      refusal(() => renderCustomData(repo.spec({ required: true }))),
      /no hotfix is active/,
    );
    assert.equal((await repo.retire("202001.01.0")).code, 2);
    assert.equal(await repo.build(), "202608.04.2");
  });
});

describe("selecting from a channel", () => {
  let repo: Repo;
  before(() => (repo = new Repo().fix("fixed", "cse_main.sh")).build());

  for (const [pointer, imageVersion, applies] of [
    [{ version: "202501.01.1", hotfixes: { "202608.04": "202608.04.1" } }, IMAGE, true],
    [{ version: "202608.04.1", hotfixes: { "202501.01": "202501.01.1" } }, IMAGE, false],
    [{ version: "202608.04.1", hotfixes: {} }, IMAGE, true],
    [{ version: "202608.04.1" }, "202608.04.1", false],
    [{ version: "202608.04.1" }, "202608.04.10", false],
    [{ version: "202608.04.1" }, "202608.05.0", false],
    [{ hotfixes: { "202608.05": "202608.04.1" } }, "202608.05.0", false],
  ]) {
    it(`${applies ? "takes" : "leaves"} ${JSON.stringify(pointer)} for ${imageVersion}`, () => {
      write(repo.channel, { "hotfix.json": `\ufeff${JSON.stringify(pointer)}\r\n` });
      assert.deepEqual(shipped(repo.spec({}, { imageVersion })), applies ? { "provision.sh": "fixed" } : {});
    });
  }

  it("needs an image version, and a stream that still matches the reviewed payload", () => {
    write(repo.channel, {
      "hotfix.json": '{"version": "202608.04.1"}',
      "202608.04.1/rendered_nodecustomdata_ubuntu.yml": "write_files: []",
    });
    assert.match(
      refusal(() => renderCustomData(repo.spec({}, { imageVersion: undefined }))),
      /needs imageVersion/,
    );
    assert.match(
      refusal(() => renderCustomData(repo.spec({ delivery: "delta" }))),
      /ubuntu.delta: no longer matches/,
    );
  });
});
