// Pools' rollouts with no cluster.
import assert from "node:assert/strict";
import { POOL } from "../support/azure";
import { DirectStack } from "../support/direct-stack";
import { exists, read } from "../support/files";
import { RELEASE } from "../support/release";
import { simulateRollout } from "../support/simulation";
import { sample } from "../support/specs";
import { azureFor } from "./azure";
import { Guest } from "./guest";
import { PROGRAM, setting } from "./pool";

describe("a rollout to an instance that booted with the first release's custom data, with no cluster", () => {
  after(Guest.stopAll);

  it("changes it, says what it cannot give back, and sends nothing when the pool is destroyed", async () => {
    const { files, nspawn: _nspawn, ...spec } = sample;
    const pool = { ...POOL, capacity: 1 };
    const stack = await DirectStack.create(PROGRAM, { spec, files: [...files, setting("new")], pool, rollout: {} });
    const released = { "/var/lib/cloud/seed/nocloud/user-data": Buffer.from(read(RELEASE, "boothook.b64"), "base64") };
    const arm = await azureFor(stack, (_name, tree) => new Guest({ ...tree, ...released }).boot());
    assert.match(await stack.up(), /gpu000000: its custom data kept no record of its first boot/);
    const { guest } = arm.vms.get("0")!.machine;
    assert.deepEqual([read(guest.root, "/etc/setting"), (await stack.outputs()).current], ["new", ["gpu000000"]]);
    await stack.set({ files }).up();
    await guest.reboot();
    assert.ok(!exists(guest.root, "/etc/setting"));
    const { length } = arm.requests;
    await stack.destroy();
    assert.equal(arm.requests.length, length);
  });
});

describe("a simulated rollout through 1,000 instances, under Azure's throttles", () => {
  it("misses none, holds its waves, and never uses up the subscription's writes", async () => {
    const { changes, mostAtOnce, afterCanary, status, throttled } = await simulateRollout(1000, "10%");
    assert.deepEqual([changes.length, new Set(changes).size, Object.keys(status.visited).length], [1000, 1000, 1000]);
    assert.deepEqual([mostAtOnce, afterCanary, status.waiting], [100, 1, {}]);
    assert.equal(throttled, 0);
  });
});
