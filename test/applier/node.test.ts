import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { parse } from "yaml";
import { APPLIER } from "../../applier/text";
import { exists, FIXTURES, modeOf, NOTHING_SKIPPED, read, scratch, snapshot, STATE, write } from "../support/files";
import { applyFiles, applyStream, asFiles, boot, streamOf } from "../support/node";
import { must, until } from "../support/processes";
import { assertHidden, contract, sample, TOKEN_SECRET } from "../support/specs";

describe("the applier on a node", () => {
  it("delivers whatever a valid spec holds, byte for byte", async () => {
    const nasty = fc.constantFrom(
      "\\",
      "%s",
      "$(touch pwned)",
      "`",
      "'",
      '"',
      "\n",
      "\t",
      "\r",
      "|",
      "#end",
      "\\c",
      "-n",
      "*",
      "é",
      "😀",
      " ",
    );
    const text = fc.array(fc.oneof(nasty, fc.string())).map((parts) => parts.join(""));
    const name = text.map(
      (each) =>
        `f${each
          .replace(/[/\p{Cc}]/gu, "")
          .slice(0, 30)
          .toWellFormed()}`,
    );
    const file = fc.record({
      path: fc.array(name, { minLength: 1, maxLength: 3 }),
      content: fc.oneof(text, fc.uint8Array()).filter((content) => !Buffer.from(content).includes("#!")),
      mode: fc.integer({ min: 0o400, max: 0o777 }),
    });
    const value = fc.oneof(
      fc.stringMatching(/^[a-z0-9]([\w.-]{0,9}[a-z0-9])?$/),
      fc.constantFrom("", "no", "1.30", "0x1f", "null", "1e3", "2026-01-01"),
    );
    const flag = fc.stringMatching(/^[!#%&(-[\]-_a-~]{0,20}$/);

    const property = fc.asyncProperty(
      fc.array(file, { maxLength: 6 }),
      value,
      flag,
      async (files, label, flagValue) => {
        const tree = Object.fromEntries(
          files.map((each, index) => [`/${index}/${each.path.join("/")}`, [Buffer.from(each.content), each.mode]]),
        );
        const changed = {
          ...contract,
          labels: { [label || "empty"]: label },
          kubeletFlags: { "volume-plugin-dir": flagValue },
        };
        const root = scratch();
        const { code, output } = await boot(root, { distro: "ubuntu", contract: changed, files: asFiles(tree) });
        assert.equal(code, 0, output);
        assert.deepEqual(snapshot(root, /^\/(etc|var)\//), snapshot(scratch(tree)));
        for (const version of ["1.1", "1.2"]) {
          const written = parse(read(root, "/etc/aks-bootstrap/bootstrap.yaml"), { version });
          assert.deepEqual(written, { apiVersion: "aks-bootstrap/v1", ...changed });
        }
        const flags = await must("bash", ["-c", '. "$0"; echo "$KUBELET_FLAGS"', `${root}/etc/default/kubelet`]);
        assert.ok(flags.endsWith(` --volume-plugin-dir=${flagValue}`), flags);
      },
    );
    await fc.assert(property, { seed: 20261225, numRuns: 40 });
  });

  for (const [kind, make] of Object.entries({
    "symbolic link": (path) => fs.symlinkSync("nowhere", path),
    directory: (path) => fs.mkdirSync(path),
    fifo: (path) => execFileSync("mkfifo", [path]),
  })) {
    it(`refuses a destination that is a ${kind}, and touches nothing`, async () => {
      const root = scratch({ "/a": "old" });
      make(`${root}/b`);
      const { code, output } = await applyFiles(root, { "/a": "new", "/b": "new" });
      assert.equal(code, 2);
      assert.ok(output.includes(`/b\tis a ${kind}`), output);
      assert.equal(read(root, "a"), "old");
    });
  }

  it("follows linked parents, and never out of the root", async () => {
    const outside = scratch();
    const root = scratch({ "/usr/lib/x": "" });
    fs.symlinkSync("usr/lib", `${root}/lib`);
    fs.symlinkSync(outside, `${root}/usr/absolute`);
    fs.symlinkSync("../../../..", `${root}/up`);
    fs.symlinkSync(outside, `${root}/var`);
    assert.equal((await applyFiles(root, { "/lib/a": "1", "/usr/absolute/b": "2", "/up/c": "3" })).code, 0);
    assert.deepEqual([read(root, "usr/lib/a"), read(root, outside, "b"), read(root, "c")], ["1", "2", "3"]);
    assert.deepEqual(fs.readdirSync(outside), []);
  });

  it("refuses links that loop, lead into /proc, or make two paths one file", async () => {
    const root = scratch({ "/real/x": "", "/file": "" });
    for (const [name, target] of Object.entries({ loop: "loop", kernel: "/proc/sys", alias: "real" }))
      fs.symlinkSync(target, join(root, name));
    for (const tree of [
      { "/loop/a": "" },
      { "/kernel/a": "" },
      { "/alias/a": "1", "/real/a": "2" },
      { "/file/a": "" },
    ]) {
      assert.equal((await applyFiles(root, tree)).code, 2, JSON.stringify(tree));
    }
  });

  it("fixes a mode alone, and then writes nothing", async () => {
    const root = scratch({ "/a": ["same", 0o600] });
    await applyFiles(root, { "/a": ["same", 0o755] });
    assert.equal(modeOf(root, "a"), 0o755);
    const before = fs.statSync(`${root}/a`, { bigint: true });
    const again = await applyFiles(root, { "/a": ["same", 0o755] }, { check: "false", patience: "9" });
    assert.deepEqual([again.code, again.lines], [0, [{ action: "unchanged", subject: "/a", reason: "" }]]);
    assert.equal(fs.statSync(`${root}/a`, { bigint: true }).ctimeNs, before.ctimeNs);
  });

  it("gives the same result under any umask and locale, and with no usable TMPDIR", async () => {
    const [plain, odd] = [scratch(), scratch()];
    await boot(plain, sample);
    const BASH_ENV = join(scratch({ env: "umask 077" }), "env");
    await boot(odd, sample, { BASH_ENV, LC_ALL: "C.UTF-8", LANG: "tr_TR.UTF-8", TMPDIR: "/nonexistent" });
    assert.deepEqual(snapshot(odd), snapshot(plain));
    assert.deepEqual(
      [modeOf(odd, "etc/kubernetes/certs"), modeOf(odd, "var/lib"), modeOf(odd, STATE)],
      [0o755, 0o755, 0o700],
    );
  });

  it("reports the same in a dry run, and writes nothing", async () => {
    const root = scratch({ "/a": "old", "/same": "same" });
    const tree = { "/a": "new", "/b/c": "new", "/same": "same" };
    const dry = await applyFiles(root, tree, {}, { mode: "dry-run" });
    assert.deepEqual(fs.readdirSync(root), ["a", "same"]);
    assert.equal(read(root, "a"), "old");
    const real = await applyFiles(root, tree);
    assert.equal(dry.stdout, real.stdout);
    assert.equal(read(root, STATE, "status").trim(), real.stdout.trim());
  });

  it("refuses a plan that was cut short anywhere, and never runs it as code", async () => {
    const stream = streamOf({ files: asFiles({ "/a": "x\ntouch pwned\n" }) });
    for (const length of [0, 10, 30, stream.length - 12, stream.length - 5]) {
      const root = scratch();
      assert.equal((await applyStream(root, stream.slice(0, length))).code, 2);
      assert.deepEqual(snapshot(root), {});
    }
    assert.match(stream, /^(#[ -~\t]*\n)+$/);
  });

  it("restores everything when the content does not match its digest", async () => {
    const root = scratch({ "/a": "old" });
    const { code } = await applyStream(root, streamOf({ files: asFiles({ "/a": "right" }) }).replace("right", "wrong"));
    assert.deepEqual([code, read(root, "a")], [3, "old"]);
  });

  it("makes a second applier wait, for a bounded time", async () => {
    const root = scratch();
    const first = applyFiles(root, { "/a": "1" }, { check: "until [ -e go ]; do sleep 0.05; done", patience: "60" });
    await until("the first to hold the lock", () => exists(root, "a"));
    const impatient = await applyFiles(root, { "/a": "2" }, { wait: "1" });
    assert.deepEqual([impatient.code, impatient.lines[0].reason], [2, "another applier holds the lock"]);
    const patient = applyFiles(root, { "/a": "3" });
    write(root, { go: "" });
    assert.deepEqual([(await first).code, (await patient).code, read(root, "a")], [0, 0, "3"]);
  });

  it("rolls back when the health check times out, and keeps its output out of the status file", async () => {
    const root = scratch({ "/a": "old" });
    const { code, stdout } = await applyFiles(
      root,
      { "/a": "new", "/b/c/d": "new" },
      { check: "echo private; sleep 60", patience: "1" },
    );
    assert.deepEqual([code, read(root, "a"), exists(root, "b")], [3, "old", false]);
    assert.match(stdout, /#exit\t3\nprivate/);
    assert.deepEqual(fs.readdirSync(root + STATE), ["status"]);
    assert.doesNotMatch(read(root, STATE, "status"), /private/);
  });

  it("uses only bash, coreutils, util-linux and systemctl, and curl for a download", async () => {
    const tools =
      "bash base64 cat chmod cp env flock head install ln mkdir mv readlink rm rmdir sha256sum sleep stat sync tail timeout";
    const bin = scratch();
    for (const tool of tools.split(" ")) fs.symlinkSync(await must("bash", ["-c", `type -P ${tool}`]), join(bin, tool));
    const root = scratch({ "/a": "old" });
    const { code, output } = await boot(root, { ...sample, files: asFiles({ "/a": Buffer.from([0]) }) }, { PATH: bin });
    assert.deepEqual([code, /not found/.test(output)], [0, false]);
    assert.doesNotMatch(APPLIER, /\b(grep|sed|awk|find|xargs|cmp|diff|tar|jq|python3?|mktemp)\b/);
  });

  describe("at first boot", () => {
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
  });

  describe("with an owner", () => {
    const mine = { owner: "mine" };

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
      const second = await applyFiles(root, { "/a": "theirs", "/b": "theirs" }, { owner: "theirs" });
      assert.deepEqual([second.code, second.lines.at(-1)!.reason], [2, "claimed by mine"]);
      await applyFiles(root, { "/b": "theirs" }, { owner: "theirs" });
      await applyFiles(root, { "/a": "mine" }, { owner: "renamed", formerly: "mine" });
      await applyFiles(root, {}, { owner: "renamed" });
      assert.deepEqual(snapshot(root), { "/b": "644 theirs" });
    });

    it("refuses a required service that is missing or masked, and takes a template", async () => {
      const root = scratch({
        "/lib/systemd/system/a.service": "",
        "/lib/systemd/system/t@.service": "",
        "/etc/systemd/system/x": "",
      });
      const codeFor = async (requires) => (await applyFiles(root, {}, { requires })).code;
      assert.deepEqual(
        [await codeFor("a.service/a.service\tt@x.service/t@.service"), await codeFor("b.service/b.service")],
        [0, 2],
      );
      fs.symlinkSync("/dev/null", `${root}/etc/systemd/system/a.service`);
      assert.equal(await codeFor("a.service/a.service"), 2);
    });
  });

  describe("stored formats", () => {
    it("recovers from a version 1 journal, and gives back a version 1 ledger's files", async () => {
      const root = scratch(JSON.parse(read(FIXTURES, "formats/node-v1.json")));
      // The ledger records whom the files belong to.
      for (const file of [`${STATE}/ledger`, `${STATE}/.aks-bootstrap-stage/old/ledger`]) {
        fs.writeFileSync(root + file, read(root, file).replaceAll(" 0\t", ` ${process.getuid!()}\t`));
      }
      assert.equal((await applyFiles(root, {})).code, 0);
      assert.deepEqual(snapshot(root), { "/etc/app.conf": "644 v1" });
      assert.equal((await applyFiles(root, {}, { owner: "fixture" })).code, 0);
      assert.deepEqual(snapshot(root), { "/etc/app.conf": "640 original" });
    });

    it("touches nothing under a journal or ledger of a later version", async () => {
      for (const [kind, expected] of [
        ["journal", 4],
        ["ledger", 2],
      ]) {
        const root = scratch({ [`${STATE}/${kind}`]: `#aks-bootstrap-${kind}\t2\n#end\n` });
        assert.equal((await applyFiles(root, { "/a": "new" }, { owner: "mine" })).code, expected);
        assert.deepEqual(snapshot(root), {});
      }
    });
  });
});
