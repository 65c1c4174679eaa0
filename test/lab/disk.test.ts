// Faults that take a real file system, and so root.
import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { exists, read, scratch, snapshot, write } from "../support/files";
import { applyFiles, applyStream, boot, checkedBy, ownedBy, streamOf } from "../support/node";
import { must, run, until } from "../support/processes";
import { sample } from "../support/specs";
import { checkStepOf, GOOD_PLAN, Sweep, UNHEALTHY_PLAN, withoutJournal, withoutSync } from "../support/sweep";
import { applierInput } from "../../core/plan/invocation";
import { mount } from "./guest";

async function ext4() {
  const folder = scratch();
  const [image, root] = [join(folder, "disk"), join(folder, "root")];
  await must("mkfs.ext4", ["-q", image, "8M"]);
  // Nothing reaches this disk unless it is synced.
  const options = ["-o", "loop,noauto_da_alloc,commit=300"];
  mount(root, ...options, image);
  const remount = async () => {
    // The processes that were killed may take a moment to let go of it.
    await until("the disk to be free", async () => (await run("umount", [root])).code === 0);
    await must("mount", [...options, image, root]);
  };
  return { root, remount };
}

/** The two extremes of a cut: all that was not synced is lost, or every rename survives but no unsynced data. */
const [LOSE_ALL, KEEP_RENAMES] = ["shutdown", "shutdown -f"];

/** A cut at a step that only reads finds the disk as a cut at the next one does. */
const FAULT_STEPS = "!(sha256sum *|stat *|sort*)";

/** Until its health check, a change that will be rolled back takes the steps of one that will not. */
async function firstStepOf(sweep: Sweep, plan: string) {
  if (plan === GOOD_PLAN) return 1;
  return checkStepOf((await sweep.strike(sweep.fill(), plan, "none", 0, { FAULT_STEPS })).steps);
}

async function cutPowerAtEveryStep(sweep: Sweep, plan: string, shutdown: string) {
  const { root, remount } = await ext4();
  const verdicts = new Set();
  for (let at = await firstStepOf(sweep, plan), struck = true; struck; at++) {
    for (const name of fs.readdirSync(root)) fs.rmSync(join(root, name), { recursive: true });
    sweep.fill(root);
    await remount();
    const result = await sweep.strike(root, plan, "power", at, {
      FAULT_STEPS,
      FAULT_DISK: root,
      FAULT_SHUTDOWN: shutdown,
    });
    struck = result.struck;
    // The last round cuts the power just after the applier has answered.
    if (!struck) await must("xfs_io", ["-x", "-c", shutdown, root]);
    await remount();
    const verdict = await sweep.assertRecovers(root, result.step);
    assert.ok(struck || verdicts.size > 0, "the power was never cut");
    if (!struck) sweep.assertExitIsTrue(root, result.code, "a cut just after the end");
    verdicts.add(verdict);
  }
  return [...verdicts];
}

describe("the applier on a real disk", () => {
  let sweep: Sweep;
  before(async () => (sweep = await new Sweep().prepare()));
  after(() => console.log(`      ${sweep.faults} faults injected`));

  for (const shutdown of [LOSE_ALL, KEEP_RENAMES]) {
    it(`is all old or all new after a power cut at any step, or of its rollback: ${shutdown}`, async () => {
      assert.deepEqual(await cutPowerAtEveryStep(sweep, GOOD_PLAN, shutdown), ["old", "new"]);
      assert.deepEqual(await cutPowerAtEveryStep(sweep, UNHEALTHY_PLAN, shutdown), ["old"]);
    });
  }

  it("has a change on every disk that it touches once it has answered", async () => {
    const disks = [await ext4(), await ext4()];
    const root = scratch();
    for (const [index, disk] of disks.entries()) {
      write(disk.root, { "/a/file": "old", "/b/file": "old" });
      await disk.remount();
      fs.mkdirSync(`${root}/${index}`);
      await must("mount", ["--bind", disk.root, `${root}/${index}`]);
    }
    const tree = { "/0/a/file": "new", "/0/b/file": "new", "/1/a/file": "new", "/1/b/file": "new" };
    const { code, output } = await applyFiles(root, tree);
    for (const [index, disk] of disks.entries()) {
      await must("xfs_io", ["-x", "-c", LOSE_ALL, disk.root]);
      await must("umount", [`${root}/${index}`]);
      await disk.remount();
    }
    const whole = { "/a/file": "644 new", "/b/file": "644 new" };
    assert.deepEqual([code, ...disks.map((disk) => snapshot(disk.root))], [0, whole, whole], output);
  });

  it("has a power sweep that catches a removed sync", async () => {
    await assert.rejects(
      cutPowerAtEveryStep(await new Sweep(withoutSync).prepare(), GOOD_PLAN, LOSE_ALL),
      /power at step/,
    );
  });

  it("has a power sweep that catches a removed journal", async () => {
    await assert.rejects(
      cutPowerAtEveryStep(await new Sweep(withoutJournal).prepare(), GOOD_PLAN, KEEP_RENAMES),
      /is mixed after power/,
    );
  });

  for (const [what, option, usedField, unit] of [
    ["space", "size", "blocks", 4096],
    ["inodes", "nr_inodes", "files", 1],
  ]) {
    it(`restores everything at every amount of free ${what}, and is not blocked afterwards`, async () => {
      const root = sweep.fill(mount(join(scratch(), "root"), "-t", "tmpfs", "-o", "size=8M,nr_inodes=999", "tmpfs"));
      const stats = fs.statfsSync(root);
      const used = stats[usedField] - (unit === 1 ? stats.ffree : stats.bfree);
      let free = 0;
      for (; ; free++, sweep.faults++) {
        await must("mount", ["-o", `remount,${option}=${(used + free + 1) * unit}`, root]);
        const { code, output } = await applyStream(root, GOOD_PLAN);
        assert.ok(code === 0 || code === 3, output);
        sweep.assertExitIsTrue(root, code, `${free} free`);
        if (code === 0) break;
      }
      assert.ok(free > 8, `it fitted in ${free}`);
    });
  }

  it("restores everything when a file is immutable or a folder read-only", async () => {
    const { root } = await ext4();
    const before = snapshot(write(root, { "/a/1": "old", "/b/2": "old" }));
    const change = () => applyFiles(root, { "/a/1": "new", "/b/2": "new" });
    for (const [block, unblock] of [
      ["chattr +i b/2", "chattr -i b/2"],
      ["chattr +a b/2", "chattr -a b/2"],
      ["mount -o bind,ro b b", "umount b"],
    ]) {
      await must("bash", ["-c", block], { cwd: root });
      const { code, output } = await change();
      await must("bash", ["-c", unblock], { cwd: root });
      assert.deepEqual([code, snapshot(root)], [3, before], output);
    }
    assert.equal((await change()).code, 0);
  });

  it("keeps a file's SELinux label through a change, a rollback and a giving back, and its owner", async () => {
    const root = write((await ext4()).root, { "/etc/a": "old" });
    const label = "system_u:object_r:bin_t:s0";
    await must("setfattr", ["-n", "security.selinux", "-v", label, `${root}/etc/a`]);
    await must("bash", ["-c", "chown 7:7 etc etc/a; chmod g+s etc"], { cwd: root });
    const state = async () => [
      read(root, "etc/a"),
      await must("getfattr", ["--only-values", "-n", "security.selinux", `${root}/etc/a`]),
      await must("stat", ["-c%u:%g", `${root}/etc/a`]),
    ];
    await applyFiles(root, { "/etc/a": "bad" }, { ...ownedBy("me"), ...checkedBy("false") });
    assert.deepEqual(await state(), ["old", label, "7:7"]);
    await applyFiles(root, { "/etc/a": "new" }, ownedBy("me"));
    assert.deepEqual(await state(), ["new", label, "7:7"]);
    await applyFiles(root, {}, ownedBy("me"));
    assert.deepEqual(await state(), ["old", label, "7:7"]);
  });

  for (const [what, block, unblock] of [
    ["full", "! cat /dev/zero >var/filler", "rm var/filler"],
    ["read-only", "mount -o remount,ro var", "mount -o remount,rw var"],
  ]) {
    it(`provisions at the next boot when /var was ${what} at the first`, async () => {
      const root = scratch();
      mount(join(root, "var"), "-t", "tmpfs", "-o", "size=1M", "tmpfs");
      await must("bash", ["-c", block], { cwd: root });
      assert.notEqual((await boot(root, sample)).code, 0);
      await must("bash", ["-c", unblock], { cwd: root });
      assert.deepEqual(
        [
          (await boot(root, sample)).code,
          exists(root, "/etc/default/kubelet"),
          exists(root, "/opt/azure/containers/provision.complete"),
        ],
        [0, true, false],
      );
    });
  }

  it("restores a file from a backup on another file system", async () => {
    const root = scratch();
    write(mount(join(root, "etc"), "-t", "tmpfs", "tmpfs"), { a: ["old", 0o640] });
    const { code } = await applyFiles(root, { "/etc/a": "bad" }, checkedBy("false"));
    assert.deepEqual([code, snapshot(root)], [3, { "/etc/a": "640 old" }]);
  });

  it("needs nothing of /tmp", async () => {
    const root = mount("/run/root", "-t", "tmpfs", "tmpfs");
    const input = applierInput(
      "apply",
      root,
      streamOf({ files: [{ path: "/a", content: "x".repeat(200_000) }] }, checkedBy("true")),
    );
    const { code, output } = await run(
      "unshare",
      ["-m", "bash", "-c", "mount -t tmpfs -o ro,noexec tmpfs /tmp && bash -s"],
      { input },
    );
    assert.equal(code, 0, output);
  });
});
