// The disk-full and power-cut sweeps need root, and are in the lab.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { sha256 } from "../../core/basics/bytes";
import { exists, MEMORY, scratch, snapshot, STATE } from "../support/files";
import { applyStream } from "../support/node";
import { EMPTY_PLAN, GOOD_PLAN, Sweep, UNHEALTHY_PLAN, withoutJournal } from "../support/sweep";

async function atEveryStep(sweep: Sweep, plan: string, fault: string, fill = (root: string) => sweep.fill(root)) {
  const verdicts = new Set<string>();
  for (let at = 1; ; at++) {
    const root = fill(scratch({}, MEMORY));
    const { struck, code, step } = await sweep.strike(root, plan, fault, at);
    if (!struck) {
      assert.ok(at > 5, "no fault struck");
      return verdicts;
    }
    if (plan !== EMPTY_PLAN) sweep.assertExitIsTrue(root, code, step);
    verdicts.add(`${code}`);
    verdicts.add(await sweep.assertRecovers(root, step));
    if (fault.startsWith("kill"))
      assert.ok(!Object.keys(snapshot(root)).join().includes("-stage"), `litter after ${step}`);
    fs.rmSync(root, { recursive: true });
  }
}

/** An archive of each state that a kill can leave with the journal open. A step that only reads or syncs adds none. */
async function crashesOf(sweep: Sweep): Promise<Buffer[]> {
  const archives = new Map<string, Buffer>();
  for (let at = 1; ; at++) {
    const root = sweep.fill(scratch({}, MEMORY));
    if (!(await sweep.strike(root, GOOD_PLAN, "kill", at)).struck) return [...archives.values()];
    if (!exists(root, STATE, "journal")) continue;
    // tar keeps the hard links between files and their backups.
    const archive = execFileSync("tar", ["--sort=name", "--mtime=@0", "-cC", root, "."]);
    archives.set(sha256(archive), archive);
  }
}

describe("the applier under faults", () => {
  let sweep: Sweep;
  let crashes: Buffer[] | undefined;
  before(async () => (sweep = await new Sweep().prepare()));

  it("is all old or all new after a kill at any step", async () => {
    assert.deepEqual([...(await atEveryStep(sweep, GOOD_PLAN, "kill"))].sort(), ["new", "null", "old"]);
  });

  it("is all old after a kill at any step of a rollback", async () => {
    assert.deepEqual([...(await atEveryStep(sweep, UNHEALTHY_PLAN, "kill"))].sort(), ["null", "old"]);
  });

  it("tells the truth when only the shell doing the work is killed", async () => {
    assert.ok((await atEveryStep(sweep, GOOD_PLAN, "kill-self")).has("3"));
  });

  for (const fault of ["kill", "fail"]) {
    it(`is all old after a ${fault} at any step of the recovery from any crash`, async () => {
      crashes ??= await crashesOf(sweep);
      for (const archive of crashes) {
        const crash = (root: string) => (execFileSync("tar", ["-xpC", root], { input: archive }), root);
        assert.ok(!(await atEveryStep(sweep, EMPTY_PLAN, fault, crash)).has("new"));
      }
      assert.ok(crashes.length >= 10, `only ${crashes.length} states have an open journal`);
    });
  }

  it("restores everything when any one step fails, each rename and sync among them", async () => {
    const seen = await atEveryStep(sweep, GOOD_PLAN, "fail");
    assert.ok(seen.has("3") && !seen.has("4"), [...seen].join());
  });

  it("exits 4 whenever a rollback fails too, and is mended by the next run", async () => {
    assert.ok((await atEveryStep(sweep, GOOD_PLAN, "fail-on")).has("4"));
    assert.ok((await atEveryStep(sweep, UNHEALTHY_PLAN, "fail")).has("4"));
  });

  it("is not blocked by what a crash left", async () => {
    const root = sweep.fill(scratch());
    const { struck } = await sweep.strike(root, GOOD_PLAN, "kill", 3, { FAULT_STEPS: "mv *-stage/*" });
    assert.ok(struck && exists(root, STATE, "journal"));
    assert.equal((await applyStream(root, GOOD_PLAN)).code, 0);
    assert.equal(sweep.verdict(root), "new");
  });

  it("has a sweep that catches a removed journal", async () => {
    await assert.rejects(
      atEveryStep(await new Sweep(withoutJournal).prepare(), GOOD_PLAN, "kill"),
      /is mixed after kill/,
    );
  });

  after(() => console.log(`      ${sweep.faults} faults injected`));
});
