import assert from "node:assert/strict";
import { install } from "@sinonjs/fake-timers";
import { deadlineIn, poll, retryErrors } from "../../core/basics/poll";

/** Runs `work` on a clock that only jumps. Returns its value or error, and the time of each of its tries. */
async function timed(work, outcomes: unknown[]) {
  const clock = install({ toFake: ["setTimeout", "Date"] });
  const times: number[] = [];
  const attempt = async () => {
    const outcome = outcomes[times.push(Date.now()) - 1];
    if (outcome instanceof Error) throw outcome;
    return outcome;
  };
  try {
    const result = work(attempt).catch((error) => error);
    await clock.runAllAsync();
    return [await result, times];
  } finally {
    clock.uninstall();
  }
}

describe("poll", () => {
  const polling = (attempt) => poll(deadlineIn(1.2), attempt);

  it("ends at the first value, even a false one", async () =>
    assert.deepEqual(await timed(polling, [undefined, false, true]), [false, [0, 500]]));

  it("makes its last try at the deadline", async () =>
    assert.deepEqual(await timed(polling, []), [undefined, [0, 500, 1000, 1200]]));

  it("lets an error through at once", async () => {
    const error = new Error("broken");
    assert.deepEqual(await timed(polling, [error]), [error, [0]]);
  });

  it("takes each pause from the time waited", async () => {
    const slowing = (attempt) => poll(deadlineIn(1), attempt, (waited) => waited + 100);
    assert.deepEqual(await timed(slowing, []), [undefined, [0, 100, 300, 700, 1000]]);
  });
});

describe("retryErrors", () => {
  const isBusy = (error) => error.message.startsWith("busy");
  const retrying = (attempt) => retryErrors(deadlineIn(1), attempt, isBusy, () => 600);
  const busy = [1, 2, 3, 4].map((count) => new Error(`busy ${count}`));

  it("takes no value for a success", async () =>
    assert.deepEqual(await timed(retrying, [busy[0], undefined, "late"]), [undefined, [0, 600]]));

  it("throws the last error at the deadline", async () =>
    assert.deepEqual(await timed(retrying, busy), [busy[2], [0, 600, 1000]]));

  it("throws a lasting error at once", async () => {
    const denied = new Error("denied");
    assert.deepEqual(await timed(retrying, [busy[0], denied]), [denied, [0, 600]]);
  });
});
