// The API server is lost at each step of a rollout.
import assert from "node:assert/strict";
import { DirectStack } from "../support/direct-stack";
import { startNode, STEPS } from "./interruptions";

describe("a rollout that loses the API server", () => {
  let plane, stack, interrupt, assertAll;
  before(async () => ({ plane, stack, interrupt, assertAll } = await startNode(DirectStack)));
  after(() => plane.stop());

  for (const [name, step] of Object.entries(STEPS)) {
    it(`is finished by the next up, after a loss at ${name}`, async () => {
      const { version, output } = await interrupt(step, { up: () => stack.run("up") }, { seconds: 8 });
      assert.match(output, /Could not .*the Node node-1/);
      await stack.up();
      await assertAll(version);
    });
  }
});
