import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { parse } from "yaml";
import { APPLIER } from "../../applier/text";
import { exists, modeOf, read, scratch, snapshot, STATE, write } from "../support/files";
import { applyFiles, applyStream, asFiles, boot, checkedBy, ownedBy, streamOf } from "../support/node";
import { must, until } from "../support/processes";
import { contract, sample } from "../support/specs";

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
    const again = await applyFiles(root, { "/a": ["same", 0o755] }, checkedBy("false"));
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
    const first = applyFiles(root, { "/a": "1" }, checkedBy("until [ -e go ]; do sleep 0.05; done"));
    await until("the first to hold the lock", () => exists(root, "a"));
    const impatient = await applyFiles(root, { "/a": "2" }, { lockTimeoutSeconds: 1 });
    assert.deepEqual([impatient.code, impatient.lines[0].reason], [2, "another applier holds the lock"]);
    const patient = applyFiles(root, { "/a": "3" });
    write(root, { go: "" });
    assert.deepEqual([(await first).code, (await patient).code, read(root, "a")], [0, 0, "3"]);
  });

  it("rolls back when the health check times out, and keeps its output out of the status file", async () => {
    const root = scratch({ "/a": "old" });
    const { code, scriptOutput } = await applyFiles(
      root,
      { "/a": "new", "/b/c/d": "new" },
      checkedBy("echo private; sleep 60", 1),
    );
    assert.deepEqual([code, read(root, "a"), exists(root, "b")], [3, "old", false]);
    assert.equal(scriptOutput, "private\n");
    assert.deepEqual(fs.readdirSync(root + STATE), ["status"]);
    assert.doesNotMatch(read(root, STATE, "status"), /private/);
  });

  it("uses only bash, coreutils, util-linux and systemctl, and curl for a download", async () => {
    const tools =
      "bash base64 cat chmod chown cp env flock head install ln mkdir mv readlink rm rmdir sha256sum sleep sort stat sync tail timeout";
    const bin = scratch();
    for (const tool of tools.split(" ")) fs.symlinkSync(await must("bash", ["-c", `type -P ${tool}`]), join(bin, tool));
    const root = scratch({ "/a": "old" });
    const { code, output } = await boot(root, { ...sample, files: asFiles({ "/a": Buffer.from([0]) }) }, { PATH: bin });
    assert.deepEqual([code, /not found/.test(output)], [0, false]);
    assert.doesNotMatch(APPLIER, /\b(grep|sed|awk|find|xargs|cmp|diff|tar|jq|python3?|mktemp)\b/);
  });

  it("shows a check neither a staged file nor a backup", async () => {
    const root = scratch({ "/etc/ca/old.crt": "host's" });
    await applyFiles(root, { "/etc/ca/old.crt": "1", "/etc/ca/leaves.crt": "1" }, ownedBy("me"));
    const tree = { "/etc/ca/old.crt": "2", "/etc/ca/more/new.crt": "2" };
    const { scriptOutput } = await applyFiles(root, tree, {
      ...ownedBy("me"),
      ...checkedBy("find etc -mindepth 2; false"),
    });
    assert.deepEqual(scriptOutput.trim().split("\n").sort(), ["etc/ca/more", "etc/ca/more/new.crt", "etc/ca/old.crt"]);
  });

  it("restores a file whose folder was tidied away, and exits 4 when its backup is gone too", async () => {
    const root = scratch({ "/etc/app/a": ["old", 0o640] });
    const before = snapshot(root);
    for (const tidy of ["find etc/app -mindepth 1 ! -name a -delete", "rm -r etc/app"]) {
      const { code } = await applyFiles(root, { "/etc/app/a": "bad" }, checkedBy(`${tidy}; false`));
      assert.deepEqual([code, snapshot(root)], [3, before]);
    }
    const { code, lines } = await applyFiles(
      root,
      { "/etc/app/a": "bad" },
      checkedBy(`rm -r .${STATE}/backups; false`),
    );
    assert.deepEqual([code, lines.find(({ action }) => action === "mixed")?.subject], [4, "/etc/app/a"]);
  });

  it("names every difference in a dry run, though the first is a refusal", async () => {
    const root = scratch({ "/a/folder": "", "/b": "edited", "/c/x": "" });
    const { code, lines } = await applyFiles(root, { "/a": "", "/b": "", "/c": "", "/d": "" }, {}, { mode: "dry-run" });
    assert.deepEqual(
      [code, lines.map(({ action, subject }) => `${action} ${subject}`).sort()],
      [2, ["applied /b", "applied /d", "refused /a", "refused /c"]],
    );
  });

  it("refuses a record that it does not know, or that has too few fields", async () => {
    const stream = streamOf({ files: asFiles({ "/a": "x" }) });
    for (const record of ["#reboot-now\t1", "#check", "#file\t644\tdigest\t/b", "#restart\ta.service\tb.service"]) {
      const root = scratch();
      const { code, lines } = await applyStream(root, stream.replace("#end", `${record}\n#end`));
      assert.deepEqual([code, lines[0].code, snapshot(root)], [2, "unreadable", {}], record);
    }
  });

  it("gives a check's output, cut to its end, only to the run that it belongs to", async () => {
    const root = scratch();
    const check = "seq 100000; touch checking; until [ -e go ]; do sleep 0.05; done; echo last; false";
    const first = applyFiles(root, { "/a": "1" }, checkedBy(check));
    await until("the check", () => exists(root, "checking"));
    const second = await applyFiles(root, { "/b": "2" }, { lockTimeoutSeconds: 1 });
    write(root, { go: "" });
    assert.deepEqual([second.lines.map(({ code }) => code), /100000/.test(second.output)], [["locked"], false]);
    const { scriptOutput } = await first;
    assert.deepEqual([scriptOutput.length, scriptOutput.endsWith("100000\nlast\n")], [4096, true]);
  });
});
