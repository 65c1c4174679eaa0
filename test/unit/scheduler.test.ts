import assert from "node:assert/strict";
import { setImmediate as nextTurn } from "node:timers/promises";
import fc from "fast-check";
import { LeftAloneError, Scheduler } from "../../rollout/scheduler";

const job = fc.record({
  turns: fc.nat(3),
  outcome: fc.constantFrom("changes", "changes", "changes", "idles", "idles", "fails"),
});
const pace = fc.record({ canary: fc.nat(3), budget: fc.integer({ min: 1, max: 4 }) });

describe("the scheduler", () => {
  it("keeps the order, the canaries and the budget, starts nothing after a failure, and ends all work", async () => {
    const property = fc.asyncProperty(fc.array(job, { maxLength: 12 }), pace, async (jobs, { canary, budget }) => {
      const scheduler = new Scheduler();
      const started: number[] = [];
      const seen = { running: 0, most: 0, changed: 0, hasFailed: false };
      const work = async ({ turns, outcome }, index: number) => {
        started.push(index);
        seen.most = Math.max(seen.most, ++seen.running);
        assert.ok(!seen.hasFailed && seen.running <= budget);
        assert.ok(seen.changed >= canary || seen.changed + seen.running <= canary);
        for (let turn = 0; turn <= turns; turn++) await nextTurn();
        seen.running--;
        seen.changed += Number(outcome === "changes");
        seen.hasFailed ||= outcome === "fails";
        return outcome === "fails" ? Promise.reject("failed") : { hasChanged: outcome === "changes" };
      };
      const results = await Promise.allSettled(
        jobs.map((each, index) => scheduler.run({ canary, budget }, () => work(each, index))),
      );

      assert.deepEqual(started, [...started.keys()]);
      results.forEach(({ reason }, index) => {
        if (index < started.length) assert.equal(reason, jobs[index].outcome === "fails" ? "failed" : undefined);
        else assert.ok(seen.hasFailed && reason instanceof LeftAloneError);
      });
      if (canary === 0) assert.ok(seen.most >= Math.min(budget, jobs.length));
    });
    await fc.assert(property, { seed: 18, numRuns: 300 });
  });
});
