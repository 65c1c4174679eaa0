// The changes to a pool that take its instances out of service.
import assert from "node:assert/strict";
import { POOL } from "../support/azure";
import { DirectStack } from "../support/direct-stack";
import { Pool, stepOf, withSetting } from "./pool";

describe("a rollout that drains a pool's instances", () => {
  const pool = new Pool();
  const { attempt, change, guests, names, onEach, remove, settings } = pool;
  let plane, stack, arm;
  before(async () => {
    await pool.start(DirectStack);
    ({ plane, stack, arm } = pool);
  });
  beforeEach(() => attempt({}).up());
  afterEach(() => {
    arm.onRequest = () => undefined;
    return pool.assertNoTrace();
  });
  after(() => plane.stop());

  it("drains and reboots, takes an instance that is deleted for no failure, and catches one that appears", async () => {
    const oldModel = arm.vms.get("0").model;
    arm.onRequest = async (request) => {
      if (request.vm !== "0" || stepOf(request) !== "apply") return;
      await remove("0");
      arm.add(oldModel);
    };
    const rollout = { maxUnavailable: 1, confirmTimeoutSeconds: 60 };
    const output = await change({ ...withSetting("rebooted", { reboot: true }), rollout }).up();
    assert.match(output, /gpu000000: it is gone, so it is left out/);
    assert.deepEqual(
      [settings(), guests().map(({ reboots }) => reboots), (await stack.outputs()).current],
      [Array(3).fill("rebooted"), [1, 1, 1], names()],
    );
    await plane.assertInService(3);
  });

  it("reimages nothing unless it is asked to, and then keeps a Deployment within its budget", async () => {
    const image = "/galleries/g/images/newer";
    const { given } = pool;
    change({
      pool: { ...given.pool, image },
      spec: { ...given.spec, cloudConfig: { runcmd: ["touch /from-cloud-config"] } },
    });
    assert.match(
      await stack.preview(),
      /running instances will not get the changed (image.*cloudConfig|cloudConfig.*image)/,
    );
    await stack.up();
    assert.deepEqual(
      arm.requests.filter(({ kind }) => /upgrade|reimage/.test(kind)),
      [],
    );
    const { current, behind } = await stack.outputs();
    assert.deepEqual([current, behind[names()[0]]], [[], "only a reimage can bring it the changed image, cloudConfig"]);

    const check = (command: string) => ({ rollout: { reimage: true, healthCheck: { command } } });
    const preview = await attempt(check("true")).preview();
    assert.match(preview, /lack the changed image.*cloudConfig will be drained and reimaged/);
    assert.match(
      preview,
      /impact: NodePool "gpu": reimages the OS disk for the changed .*image.* on the running instances, 1 at a time; drains each/,
    );
    const work = async () => {
      await change(check("false")).fails(/health check ended with exit code 1[^]*it still is/);
      assert.match(
        await stack.preview(),
        /reimages the OS disk for the changed .*image.* on the 3 instances that are left/,
      );
      // The cordon then counts as someone else's, so only the state knows of the failure.
      await plane.kubectl(`annotate node ${names()[0]} aks-bootstrap/cordoned-`);
      await stack.fails(/health check ended with exit code 1/);
      await plane.kubectl(`uncordon ${names()[0]}`);
      assert.deepEqual(await onEach("cat /etc/image"), [image, POOL.image, POOL.image]);
      await change(check("test -e /from-cloud-config")).up();
    };
    const seen = await plane.sampled(3, work, ({ spec }) => spec.unschedulable);
    assert.deepEqual(seen, { fewestPods: 2, mostOut: 1 });
    assert.deepEqual(
      [await onEach("cat /etc/image"), (await stack.outputs()).current],
      [Array(3).fill(image), names()],
    );
    assert.equal(arm.requests.filter(({ kind }) => kind === "reimage").length, 3);
    await plane.assertInService(3);
  });
});
