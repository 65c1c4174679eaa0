// Pulumi is killed, or loses the API server, at each step of a rollout.
import assert from "node:assert/strict";
import { bootstrapManifests } from "../../core";
import { exists, read, STATE, write } from "../support/files";
import { until } from "../support/processes";
import { Stack, UP } from "../support/stack";
import { ControlPlane } from "./control-plane";

const PROGRAM = `
  const onChange = { drain: true, reboot: given.reboot, run: "cat /etc/a /etc/b >/run/in-effect" };
  const files = ["/etc/a", "/etc/b"].map((path) => ({ path, content: given.version, onChange }));
  const contract = { ...given.contract, labels: { team: "ml", version: given.version } };
  new FlexNode("edge-1", {
    config: new NodeConfig("edge", { distro: "ubuntu", provisioner: { kind: "custom" }, contract, files }),
    connection: given.connection,
    cluster: { kubeconfig: given.kubeconfig },
    confirmTimeoutSeconds: given.seconds,
    healthCheck: { command: "touch /checking; while [ -e /pause ]; do sleep 0.1; done" },
  });`;

/** The request with which each step begins. The third makes none, and is caught in its health check. */
const STEPS = {
  "the dry run": /^GET \/api\/v1\/nodes\//,
  "the drain": /^GET \/api\/v1\/pods/,
  "the change": undefined,
  "the wait for the Node": /\/leases\//,
  "the return to service": /^PATCH .*"unschedulable":null/,
};

describe("a rollout that is interrupted", () => {
  let plane, host, stack;
  let versions = 0;
  before(async () => {
    plane = await ControlPlane.start();
    await plane.apply(...bootstrapManifests(plane.contract.bootstrapToken));
    host = await plane.host("node-1");
    const given = {
      contract: plane.contract,
      connection: host.connection,
      kubeconfig: plane.kubeconfig(),
      version: "v0",
    };
    stack = await Stack.create(PROGRAM, given);
    await stack.up();
  });
  after(() => plane.stop());

  /** Starts a change, calls `strike` with its process at `step`, and returns when that process has ended. */
  async function interrupt(step: RegExp | undefined, strike, more = {}) {
    const [old, version] = [read(host.root, "/etc/a"), `v${++versions}`];
    await host.sh("rm -f /checking");
    if (!step) write(host.root, { pause: "" });
    const { child, result } = stack.set({ version, seconds: 60, reboot: false, ...more }).start(...UP);
    let hasStruck = false;
    const strikeOnce = () => {
      if (!hasStruck) strike(child);
      hasStruck = true;
    };
    plane.gateway.onRequest = (line, body) => step?.test(`${line} ${body}`) && strikeOnce();
    if (!step) {
      await until("the health check", () => exists(host.root, "checking"));
      strikeOnce();
      await host.sh("rm /pause");
    }
    const { code, output } = await result;
    plane.gateway.isDown = false;
    assert.deepEqual([hasStruck, code === 0], [true, false], output);
    stack.set({ seconds: 60 });
    return { old, version, output };
  }

  /** The request that it was making is lost with it. */
  const kill = (child) => {
    process.kill(-child.pid, "SIGKILL");
    plane.gateway.isDown = true;
  };
  const loseApi = () => (plane.gateway.isDown = true);

  async function assertAll(version: string) {
    const { labels } = (await plane.node("node-1")).metadata;
    const files = ["/etc/a", "/etc/b"].map((path) => read(host.root, path));
    assert.deepEqual(
      [...files, labels.version, exists(host.root, STATE, "journal")],
      [version, version, version, false],
    );
    await plane.assertInService(1);
  }

  for (const [name, step] of Object.entries(STEPS)) {
    it(`is finished by the next up, after pulumi is killed at ${name}`, async () => {
      const { version } = await interrupt(step, kill);
      await stack.must("cancel", "--yes");
      await stack.up();
      await assertAll(version);
      assert.equal(await host.sh("cat /run/in-effect"), version + version);
    });

    it(`is finished by the next up, after the API server is lost at ${name}`, async () => {
      const { version, output } = await interrupt(step, loseApi, { seconds: 8 });
      assert.match(output, /Could not .*the Node node-1/);
      await stack.up();
      await assertAll(version);
    });
  }

  it("is taken back by up --refresh, if the program has gone back since it was confirmed", async () => {
    const { old, version } = await interrupt(STEPS["the return to service"], kill);
    assert.equal(read(host.root, "/etc/a"), version);
    await stack.must("cancel", "--yes");
    await stack.set({ version: old }).up("--refresh");
    await assertAll(old);
  });

  it("is undone by the node alone, with another reboot, and its cordon is then found by a refresh", async () => {
    const { reboots } = host;
    const { old, version } = await interrupt(STEPS["the wait for the Node"], kill, { reboot: true, seconds: 25 });
    assert.deepEqual([read(host.root, "/etc/a"), host.reboots], [version, reboots + 1]);
    await until("the second reboot", () => host.reboots === reboots + 2);
    assert.equal(read(host.root, "/etc/a"), old);
    await stack.must("cancel", "--yes");
    await stack.set({ version: old, reboot: false }).up("--refresh");
    await assertAll(old);
  });

  it("leaves a cordon that someone has put in the place of ours", async () => {
    const { version } = await interrupt(STEPS["the drain"], kill);
    await plane.kubectl("uncordon node-1");
    await plane.kubectl("cordon node-1");
    await stack.must("cancel", "--yes");
    await stack.up();
    assert.equal((await plane.node("node-1")).spec.unschedulable, true);
    await plane.kubectl("uncordon node-1");
    await assertAll(version);
  });
});
