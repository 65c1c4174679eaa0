// A fleet of three real nodes, from end to end under the real engine.
import assert from "node:assert/strict";
import { exists, read, STATE } from "../support/files";
import { cli, until } from "../support/processes";
import { assertHidden } from "../support/specs";
import { Stack } from "../support/stack";
import { CREDENTIALS } from "./control-plane";
import { inEffect, lastRuns, reboots, setting, startFleet } from "./fleet";

describe("a rollout through three nodes, under the engine", () => {
  let plane, hosts, stack, given;
  before(async () => ({ plane, hosts, stack, given } = await startFleet(Stack, 3)));
  after(() => plane.stop());

  /** A change stays for the other tests, since taking it back would cost three more reboots. An attempt does not. */
  const change = (changes) => stack.set((given = { ...given, ...changes }));
  const attempt = (changes) => stack.set({ ...given, ...changes });
  beforeEach("the fleet is whole", async () => {
    if ((await plane.nodes()).length < 3) await attempt({}).up();
  });

  it("reboots one node at a time, only once it has no pod, and stays within the budget", async () => {
    const before = reboots(hosts);
    // The check passes only after the reboot.
    const healthCheck = { command: "cmp /etc/setting /run/setting" };
    const podsAtReboot = Promise.all(
      hosts.map(async (host, index) => {
        await until("the change", () => read(host.root, "/etc/setting") === "new", 500);
        return (await plane.pods()).filter(({ spec }) => spec.nodeName === `node-${index + 1}`).length;
      }),
    );
    let output;
    const seen = await plane.sampled(
      3,
      async () => (output = await change({ files: [setting("new")], args: { healthCheck } }).up()),
    );
    assert.deepEqual([seen, await podsAtReboot], [{ fewestPods: 2, mostOut: 1 }, [0, 0, 0]]);
    assert.deepEqual(
      [await inEffect(hosts), reboots(hosts)],
      [["new", "new", "new"], before.map((count) => count + 1)],
    );
    assert.match(output, /draining the Node node-1[^]*waiting for the host to come back from its reboot/);
    await plane.assertInService(3);
    assert.ok(hosts.every((host) => !exists(host.root, STATE, "journal") && !exists(host.root, STATE, "rebooted")));

    const { nodes } = JSON.parse((await cli(["status", "--kubeconfig", plane.adminFile, "--json"])).stdout);
    assert.deepEqual(
      nodes.map(({ config }) => config),
      (await stack.outputs()).digests,
    );
  });

  it("opens no connection in a preview, touches no host for a new credential, and shows neither", async () => {
    const [runs, requests] = [await lastRuns(hosts), plane.gateway.requests.length];
    await attempt({ files: [setting("previewed")] }).preview();
    assert.equal(plane.gateway.requests.length, requests);
    await change({ kubeconfig: plane.kubeconfig(CREDENTIALS[1]) }).up();
    assert.deepEqual(await lastRuns(hosts), runs);
    await stack.assertNoChange();
    await stack.exported();
    const { bootstrapToken } = JSON.parse(
      await hosts[0].sh(
        "python3 -c 'import json, yaml; print(json.dumps(yaml.safe_load(open(\"/etc/aks-bootstrap/bootstrap.yaml\"))))'",
      ),
    );
    for (const secret of [...CREDENTIALS, bootstrapToken.slice(7)]) assertHidden(stack.transcript, secret);
  });

  it("shows a label that someone has taken from a Node as drift of that host alone", async () => {
    await plane.kubectl("label node node-2 example.com/accelerator-");
    const output = await attempt({}).up("--refresh");
    assert.match(output, /differ in the cluster/);
    assert.match(output, /~ 1 updated/);
    assert.equal((await plane.node("node-2")).metadata.labels["example.com/accelerator"], "a100");
  });

  it("takes out one at a time two hosts that do not depend on each other, and deletes their Nodes", async () => {
    const seen = await plane.sampled(3, () => attempt({ args: {}, hosts: { "host-1": given.hosts["host-1"] } }).up());
    assert.deepEqual([seen.mostOut, seen.fewestPods >= 2], [1, true]);
    assert.deepEqual(
      (await plane.nodes()).map(({ metadata }) => metadata.name),
      ["node-2"],
    );
    assert.equal((await hosts[0].run("pgrep -x kubelet")).code, 1);
  });
});
