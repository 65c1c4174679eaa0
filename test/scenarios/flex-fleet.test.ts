import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { DirectStack } from "../support/direct-stack";
import { exists, read, scratch, write } from "../support/files";
import { DESTROY } from "../support/project";
import { flex, sample } from "../support/specs";
import { SshHost } from "../support/ssh-host";

const PROGRAM = `
  const config = new NodeConfig("edge", { ...given.spec, files: [{ path: "/version", content: given.version }] });
  const healthCheck = { command: given.command ?? "[ ! -e sick ]" };
  exports.waves = new FlexFleet("edge", { config, hosts: given.hosts, healthCheck, ...given.args }).waves;`;

/** Hosts named h0, h1 and so on, which have version 1. */
async function runningFleet(size: number, given = {}) {
  const hosts = await Promise.all(Array.from({ length: size }, () => new SshHost().listen()));
  const entries = Object.fromEntries(hosts.map((host, index) => [`h${index}`, host.connection]));
  const spec = { ...sample, provisioner: flex };
  const stack = await DirectStack.create(PROGRAM, { spec, version: "1", hosts: entries, ...given });
  await stack.up();
  return { hosts, entries, stack };
}

const versions = (hosts: SshHost[]) =>
  hosts.map(({ root }) => (exists(root, "version") ? read(root, "version") : "-")).join("");
const connections = (hosts: SshHost[]) => hosts.map((host) => host.connections);

describe("a FlexFleet", () => {
  it("gives a host its own labels and taints", async () => {
    const { hosts, entries, stack } = await runningFleet(2);
    const h0 = { connection: entries.h0, labels: { team: "own" }, taints: ["rack=b:NoExecute"] };
    await stack.set({ hosts: { ...entries, h0 } }).up();
    const [own, plain] = hosts.map(({ root }) => JSON.parse(read(root, "/etc/aks-flex-node/config.json")).node);
    assert.deepEqual(
      [own.labels.team, own.taints, plain.labels.team],
      ["own", ["sku=gpu:NoSchedule", "rack=b:NoExecute"], "ml"],
    );
  });

  it("takes for its canary the first host on which a change does something", async () => {
    const { hosts, stack } = await runningFleet(4, { args: { maxUnavailable: 3 } });
    write(hosts[0].root, { version: "2" });
    write(hosts[1].root, { sick: "" });
    const before = connections(hosts.slice(2));
    await stack.set({ version: "2" }).fails(/health check/);
    assert.deepEqual([versions(hosts), connections(hosts.slice(2))], ["2111", before]);
  });

  it("skips a dead host, stops after a failure, and goes on from there", async () => {
    const { hosts, entries, stack } = await runningFleet(5, { args: { maxUnavailable: "40%" } });
    write(hosts[3].root, { sick: "" });
    // If h0 counted, 40% would be two hosts.
    const h0 = { connection: entries.h0, unreachable: true };
    await stack.set({ version: "2", hosts: { ...entries, h0 } }).fails(/health check/);
    assert.equal(versions(hosts), "12211");
    const settled = hosts.slice(0, 3);
    const before = connections(settled);
    rmSync(join(hosts[3].root, "sick"));
    await stack.up();
    assert.deepEqual([versions(hosts), connections(settled)], ["12222", before]);
    assert.deepEqual((await stack.outputs()).waves, [["h1"], ["h2"], ["h3"], ["h4"]]);
  });

  it("touches no other host when one is added and one removed, or when its policy changes", async () => {
    const { hosts, entries, stack } = await runningFleet(3);
    const added = await new SshHost().listen();
    const before = connections(hosts);
    await stack.set({ hosts: { first: added.connection, ...entries, h1: undefined } }).up();
    await stack.set({ command: "true", args: { maxUnavailable: 2, confirmTimeoutSeconds: 30 } }).up();
    assert.deepEqual([read(added.root, "version"), connections(hosts)], ["1", before.with(1, before[1] + 1)]);
  });

  it("removes no further host once a removal has failed", async () => {
    const { hosts, stack } = await runningFleet(3);
    write(hosts[1].root, { "var/lib/aks-bootstrap/ledger": "damaged" });
    await stack.fails(/left alone/, ...DESTROY);
    assert.equal(versions(hosts), "-11");
  });

  describe("with its hosts' names", () => {
    const stackOf = (hosts, args = {}) =>
      DirectStack.create(PROGRAM, { spec: { distro: "other" }, version: "1", hosts, args });

    it("keeps the order of a list, and warns where JavaScript has changed that of a map", async () => {
      const [first, second] = [scratch({ sick: "" }), scratch()];
      const listed = await stackOf([
        { name: "20", root: first },
        { name: "3", connection: { root: second } },
      ]);
      assert.doesNotMatch(await listed.fails(/health check/), /warning/);
      assert.ok(!exists(second, "version"));
      const mapped = await stackOf({ 20: { root: first }, 3: { root: second } });
      assert.match(await mapped.preview(), /warning: hosts: has names that are whole numbers.* give hosts as a list/);
    });

    it("has waves that are never empty, and never larger than maxUnavailable", async () => {
      const hosts = [..."abcdef"].map((name) => ({ name, root: scratch() }));
      const stack = await stackOf(hosts, { canary: 3, maxUnavailable: 2 });
      await stack.up();
      assert.deepEqual((await stack.outputs()).waves, [["a", "b"], ["c"], ["d", "e"], ["f"]]);
    });

    const root = "/nowhere";
    for (const [hosts, args, message] of [
      [[{ root }], {}, /hosts\[0\].name: is required/],
      [
        [
          { name: "a", root },
          { name: "a", root },
        ],
        {},
        /hosts\[1\].name: is also the name of an earlier host/,
      ],
      [{ a: { connection: { root }, movedFrom: { flet: "x", name: "a" } } }, {}, /movedFrom.flet: .*"fleet"/],
      [{ a: { root } }, { canary: -1 }, /canary: must be a whole number from 0/],
      ...[0, 1.5, "0%", "2", "200%"].map((maxUnavailable) => [
        { a: { root } },
        { maxUnavailable },
        /maxUnavailable: must be a whole/,
      ]),
    ]) {
      it(`refuses ${JSON.stringify([hosts, args])}`, async () =>
        void (await (await stackOf(hosts, args)).fails(message, "preview")));
    }
  });
});
