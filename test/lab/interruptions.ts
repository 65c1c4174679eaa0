// One real node, whose rollout can be struck at each of its steps.
import assert from "node:assert/strict";
import { bootstrapManifests } from "../../core";
import { exists, read, STATE, write } from "../support/files";
import { until } from "../support/processes";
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
export const STEPS = {
  "the dry run": /^GET \/api\/v1\/nodes\//,
  "the drain": /^GET \/api\/v1\/pods/,
  "the change": undefined,
  "the wait for the Node": /\/leases\//,
  "the return to service": /^PATCH .*"unschedulable":null/,
};

/** `kind` is `Stack` or `DirectStack`. */
export async function startNode(kind) {
  const plane = await ControlPlane.start();
  await plane.apply(...bootstrapManifests(plane.contract.bootstrapToken));
  const host = await plane.host("node-1");
  const given = { contract: plane.contract, connection: host.connection, kubeconfig: plane.kubeconfig() };
  const stack = await kind.create(PROGRAM, { ...given, version: "v0" });
  await stack.up();
  let versions = 0;

  /**
   * Starts a change with `up`, and returns when that has ended. At `step` the API server is lost, with the request that
   * was on its way, and `strike` is called.
   */
  async function interrupt(step: RegExp | undefined, { up, strike = () => undefined }, more = {}) {
    const [old, version] = [read(host.root, "/etc/a"), `v${++versions}`];
    await host.sh("rm -f /checking");
    if (!step) write(host.root, { pause: "" });
    stack.set({ version, seconds: 60, reboot: false, ...more });
    const result = up();
    const strikeOnce = () => {
      if (!plane.gateway.isDown) strike();
      plane.gateway.isDown = true;
    };
    plane.gateway.onRequest = (line, body) => step?.test(`${line} ${body}`) && strikeOnce();
    if (!step) {
      await until("the health check", () => exists(host.root, "checking"));
      strikeOnce();
      await host.sh("rm /pause");
    }
    const { code, output } = await result;
    const hasStruck = plane.gateway.isDown;
    plane.gateway.reset();
    assert.deepEqual([hasStruck, code === 0], [true, false], output);
    stack.set({ seconds: 60 });
    return { old, version, output };
  }

  async function assertAll(version: string) {
    const { labels } = (await plane.node("node-1")).metadata;
    const files = ["/etc/a", "/etc/b"].map((path) => read(host.root, path));
    assert.deepEqual(
      [...files, labels.version, exists(host.root, STATE, "journal")],
      [version, version, version, false],
    );
    await plane.assertInService(1);
  }

  return { plane, host, stack, interrupt, assertAll };
}
