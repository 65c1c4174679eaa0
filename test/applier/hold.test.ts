// A change that waits to be confirmed. Its watcher and its reboots need systemd, and are in the lab.
import assert from "node:assert/strict";
import { exists, MEMORY, read, scratch, STATE } from "../support/files";
import { applyStream, streamOf } from "../support/node";
import { EMPTY_PLAN, HELD_PLAN, Sweep } from "../support/sweep";

describe("a change that is held", () => {
  let sweep: Sweep;
  before(async () => (sweep = await new Sweep().prepare()));

  async function held() {
    const root = sweep.fill(scratch({}, MEMORY));
    const { code, lines } = await applyStream(root, HELD_PLAN);
    assert.deepEqual([code, lines.some((line) => line.code === "held"), sweep.verdict(root)], [0, true, "new"]);
    return root;
  }
  const confirm = async (root: string, plan = HELD_PLAN) => (await applyStream(root, plan, { mode: "confirm" })).code;

  it("stays once it is confirmed, and keeps its report", async () => {
    const root = await held();
    assert.equal(await confirm(root), 0);
    assert.match(read(root, STATE, "status"), /^applied\t\/opt\/a\/one.sh/m);
    await applyStream(root, EMPTY_PLAN, { mode: "undo" });
    assert.deepEqual([sweep.verdict(root), exists(root, STATE, "held")], ["new", false]);
  });

  for (const mode of ["undo", "apply"] as const) {
    it(`is rolled back by the next ${mode}, and can then not be confirmed`, async () => {
      const root = await held();
      await applyStream(root, EMPTY_PLAN, { mode });
      assert.deepEqual([await confirm(root), sweep.verdict(root)], [2, "old"]);
    });
  }

  it("is not confirmed in another change's name", async () => {
    const root = await held();
    assert.equal(await confirm(root, streamOf({}, { hold: { id: "other", seconds: 60 } })), 2);
    assert.ok(exists(root, STATE, "journal"));
  });

  for (const fault of ["kill", "fail"]) {
    for (const mode of ["confirm", "undo"]) {
      it(`is only ever confirmed whole, after a ${fault} at any step of ${mode}`, async () => {
        const seen = new Set<string>();
        for (let at = 1; ; at++) {
          const root = await held();
          const { struck, code, step } = await sweep.strike(root, HELD_PLAN, fault, at, {}, mode);
          if (!struck) break;
          const isConfirmed = (mode === "confirm" ? code : await confirm(root)) === 0;
          const verdict = await sweep.assertRecovers(root, step);
          if (code !== null || mode === "undo") assert.equal(verdict, isConfirmed ? "new" : "old", step);
          seen.add(verdict);
        }
        assert.deepEqual([...seen].sort(), ["new", "old"]);
      });
    }
  }
});
