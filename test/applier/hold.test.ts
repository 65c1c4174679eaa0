// A change that waits to be confirmed. Its watcher and its reboots need systemd, and are in the lab.
import assert from "node:assert/strict";
import { exists, read, STATE } from "../support/files";
import { applyStream, streamOf } from "../support/node";
import { archiveOf, EMPTY_PLAN, HELD_PLAN, Sweep, unpack } from "../support/sweep";

describe("a change that is held", () => {
  let sweep: Sweep;
  before(async () => (sweep = await new Sweep().prepare()));

  async function held() {
    const root = sweep.fill();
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

  /** A confirm that follows a broken undo succeeds only if the undo had not begun. */
  async function verdictAfter(mode: string, root: string, code: number | null, when: string) {
    const isConfirmed = (mode === "confirm" ? code : await confirm(root)) === 0;
    const verdict = await sweep.assertRecoversAs(root, when);
    if (code !== null || mode === "undo") assert.equal(verdict, isConfirmed ? "new" : "old", when);
    return verdict;
  }

  for (const mode of ["confirm", "undo"]) {
    it(`is only ever confirmed whole, after a kill or a failure at any step of ${mode}`, async () => {
      const start = archiveOf(await held());
      const [killed, failed] = [new Map<string, string>(), new Set<string>()];
      for (const { at, step, archive, digest } of await sweep.crashesOf(unpack(start), HELD_PLAN, mode)) {
        if (!killed.has(digest)) killed.set(digest, await verdictAfter(mode, unpack(archive), null, `kill at ${step}`));
        const root = unpack(start);
        const { code } = await sweep.strike(root, HELD_PLAN, "fail", at, {}, mode);
        failed.add(await verdictAfter(mode, root, code, `fail at ${step}`));
      }
      for (const verdicts of [new Set(killed.values()), failed]) assert.deepEqual([...verdicts].sort(), ["new", "old"]);
    });
  }
});
