// The disk-full and power-cut sweeps need root, and are in the lab.
import assert from "node:assert/strict";
import { exists, STATE } from "../support/files";
import { applyStream } from "../support/node";
import {
  archiveOf,
  checkStepOf,
  EMPTY_PLAN,
  GOOD_PLAN,
  Sweep,
  UNHEALTHY_PLAN,
  unpack,
  withoutJournal,
} from "../support/sweep";

async function afterEveryKill(sweep: Sweep, plan: string, root = sweep.fill()) {
  const verdicts = new Set<string>();
  for (const { step, archive } of await sweep.crashesOf(root, plan))
    verdicts.add(await sweep.assertRecoversFrom(archive, `kill at ${step}`));
  return [...verdicts].sort();
}

async function exitCodesAfter(sweep: Sweep, plan: string, fault: string, from = 1) {
  const codes = new Set<number | null>();
  for (let at = from; ; at++) {
    const root = sweep.fill();
    const { struck, code, step } = await sweep.strike(root, plan, fault, at);
    if (!struck) return codes;
    sweep.assertExitIsTrue(root, code, step);
    await sweep.assertRecoversAs(root, step);
    codes.add(code);
  }
}

/** Each state that a kill can leave with the journal open. A step that only reads or syncs adds none. */
async function openJournals(sweep: Sweep) {
  const crashes = await sweep.crashesOf(sweep.fill(), GOOD_PLAN);
  const archives = new Map(crashes.map(({ digest, archive }) => [digest, archive]));
  const open = [...archives.values()].filter((archive) => exists(unpack(archive), STATE, "journal"));
  assert.ok(open.length >= 10, `only ${open.length} states have an open journal`);
  return open;
}

describe("the applier under faults", () => {
  let sweep: Sweep;
  before(async () => (sweep = await new Sweep().prepare()));

  it("is all old or all new after a kill at any step", async () => {
    assert.deepEqual(await afterEveryKill(sweep, GOOD_PLAN), ["new", "old"]);
  });

  it("is all old after a kill at any step of a rollback", async () => {
    assert.deepEqual(await afterEveryKill(sweep, UNHEALTHY_PLAN), ["old"]);
  });

  it("tells the truth when only the shell doing the work is killed", async () => {
    assert.ok((await exitCodesAfter(sweep, GOOD_PLAN, "kill-self")).has(3));
  });

  it("is all old after a kill or a failure at any step of the recovery from any crash", async () => {
    // Recoveries from different crashes soon meet, and a step that fails on the same files fails the same way.
    const tried = new Set<string>();
    for (const crash of await openJournals(sweep)) {
      for (const { at, step, archive, digest } of await sweep.crashesOf(unpack(crash), EMPTY_PLAN)) {
        assert.equal(await sweep.assertRecoversFrom(archive, `kill at ${step}`), "old");
        if (tried.has(digest + step)) continue;
        tried.add(digest + step);
        const root = unpack(crash);
        assert.ok((await sweep.strike(root, EMPTY_PLAN, "fail", at)).struck);
        assert.equal(await sweep.assertRecoversAs(root, `fail at ${step}`), "old");
      }
    }
  });

  it("restores everything when any one step fails, each rename and sync among them", async () => {
    const codes = await exitCodesAfter(sweep, GOOD_PLAN, "fail");
    assert.ok(codes.has(3) && !codes.has(4), [...codes].join());
  });

  it("exits 4 whenever a rollback fails too, and is mended by the next run", async () => {
    assert.ok((await exitCodesAfter(sweep, GOOD_PLAN, "fail-on")).has(4));
    // Until its health check, this plan takes the steps of the good one.
    const { steps } = await sweep.strike(sweep.fill(), UNHEALTHY_PLAN, "none", 0);
    assert.ok((await exitCodesAfter(sweep, UNHEALTHY_PLAN, "fail", checkStepOf(steps))).has(4));
  });

  it("is left by a real kill just as the sweeps assume, and is not blocked by that", async () => {
    const crashes = await sweep.crashesOf(sweep.fill(), GOOD_PLAN);
    const { at, archive } = crashes.filter(({ step }) => /^mv .*-stage\//.test(step))[2];
    const root = sweep.fill();
    const { code } = await sweep.strike(root, GOOD_PLAN, "kill", at);
    assert.deepEqual([code, archiveOf(root).equals(archive), sweep.verdict(root)], [null, true, "mixed"]);
    assert.equal((await applyStream(root, GOOD_PLAN)).code, 0);
    assert.equal(sweep.verdict(root), "new");
  });

  it("has a sweep that catches a removed journal", async () => {
    await assert.rejects(afterEveryKill(await new Sweep(withoutJournal).prepare(), GOOD_PLAN), /is mixed after kill/);
  });

  after(() => console.log(`      ${sweep.faults} failures injected, besides a kill at each step`));
});
