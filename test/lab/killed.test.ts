// Pulumi is killed at each step of a rollout.
import assert from "node:assert/strict";
import { read } from "../support/files";
import { until } from "../support/processes";
import { Stack, UP } from "../support/stack";
import { startNode, STEPS } from "./interruptions";

describe("a rollout whose pulumi is killed", () => {
  let plane, host, stack, interrupt, assertAll;
  before(async () => ({ plane, host, stack, interrupt, assertAll } = await startNode(Stack)));
  after(() => plane.stop());

  /** It also removes the lock that the killed update has left on the stack. */
  async function killAt(step: RegExp | undefined, more = {}) {
    let running;
    const up = () => (running = stack.start(...UP)).result;
    const versions = await interrupt(step, { up, strike: () => process.kill(-running.child.pid, "SIGKILL") }, more);
    await stack.must("cancel", "--yes");
    return versions;
  }

  for (const [name, step] of Object.entries(STEPS)) {
    it(`is finished by the next up, after a kill at ${name}`, async () => {
      const { version } = await killAt(step);
      await stack.up();
      await assertAll(version);
      assert.equal(await host.sh("cat /run/in-effect"), version + version);
    });
  }

  it("is taken back by up --refresh, if the program has gone back since it was confirmed", async () => {
    const { old, version } = await killAt(STEPS["the return to service"]);
    assert.equal(read(host.root, "/etc/a"), version);
    await stack.set({ version: old }).up("--refresh");
    await assertAll(old);
  });

  it("is undone by the node alone, with another reboot, and its cordon is then found by a refresh", async () => {
    const { reboots } = host;
    const { old, version } = await killAt(STEPS["the wait for the Node"], { reboot: true, seconds: 25 });
    assert.deepEqual([read(host.root, "/etc/a"), host.reboots], [version, reboots + 1]);
    await until("the second reboot", () => host.reboots === reboots + 2);
    assert.equal(read(host.root, "/etc/a"), old);
    await stack.set({ version: old, reboot: false }).up("--refresh");
    await assertAll(old);
  });

  it("leaves a cordon that someone has put in the place of ours", async () => {
    const { version } = await killAt(STEPS["the drain"]);
    await plane.kubectl("uncordon node-1");
    await plane.kubectl("cordon node-1");
    await stack.up();
    assert.equal((await plane.node("node-1")).spec.unschedulable, true);
    await plane.kubectl("uncordon node-1");
    await assertAll(version);
  });
});
