import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { planWaves } from "../../components/flex/waves";
import { read, scratch, write } from "../support/files";
import { flex, refusal, sample } from "../support/specs";
import { SshHost } from "../support/ssh-host";
import { Stack, UP } from "../support/stack";

const PROGRAM = `
  const config = new NodeConfig("edge", { ...given.spec, files: [{ path: "/version", content: given.version }] });
  new FlexFleet("edge", { config, hosts: given.hosts, canary: 1, maxUnavailable: "25%", healthCheck: given.healthCheck });`;

describe("a FlexFleet of 20 hosts", () => {
  let hosts: SshHost[], stack: Stack, entries, log: string;
  const versions = () => hosts.map(({ root }) => read(root, "version")).join("");
  const connections = () => hosts.map((host) => host.connections);

  before(async () => {
    hosts = await Promise.all(Array.from({ length: 20 }, () => new SshHost().listen()));
    entries = Object.fromEntries(hosts.map((host, index) => [`h${index}`, host.connection]));
    entries.h3 = { connection: entries.h3, labels: { team: "own" }, taints: ["rack=b:NoExecute"] };
    log = join(scratch(), "log");
    const healthCheck = { command: `echo + >>${log}; sleep 0.5; echo - >>${log}; [ ! -e sick ]` };
    stack = await Stack.create(PROGRAM, {
      spec: { ...sample, provisioner: flex },
      version: "1",
      hosts: entries,
      healthCheck,
    });
  });

  it("takes a change on the canary alone, and then never on more than maxUnavailable at once", async () => {
    await stack.up("--parallel", "64");
    assert.equal(versions(), "1".repeat(20));
    let inFlight = 0;
    const levels = read(log)
      .trim()
      .split("\n")
      .map((mark) => (inFlight += mark === "+" ? 1 : -1));
    assert.deepEqual([levels.length, levels.slice(0, 2)], [40, [1, 0]]);
    assert.ok(Math.max(...levels) <= 5 && Math.max(...levels) > 1, levels.join());
  });

  it("gives a host its own labels and taints", () => {
    const nodeOf = ({ root }) => JSON.parse(read(root, "/etc/aks-flex-node/config.json")).node;
    assert.deepEqual(
      [nodeOf(hosts[3]).labels.team, nodeOf(hosts[3]).taints, nodeOf(hosts[4]).labels.team],
      ["own", ["sku=gpu:NoSchedule", "rack=b:NoExecute"], "ml"],
    );
  });

  it("lets a change that fails on the canary reach no other host", async () => {
    write(hosts[0].root, { sick: "" });
    const before = connections();
    await stack.set({ version: "2" }).fails(/health check/);
    await stack.fails(/health check/, ...UP, "--continue-on-error");
    assert.deepEqual([versions(), connections().slice(1)], ["1".repeat(20), before.slice(1)]);
  });

  it("skips a dead host, stops after a failed wave, and goes on from there", async () => {
    write(hosts[8].root, { sick: "" });
    entries.h0 = { connection: entries.h0, unreachable: true };
    await stack.set({ hosts: entries }).fails(/health check/);
    assert.match(versions(), /^122222[12]{2}1[12]1{10}$/);
    const before = connections();
    rmSync(join(hosts[8].root, "sick"));
    await stack.up();
    assert.deepEqual([versions(), connections().slice(0, 6)], [`1${"2".repeat(19)}`, before.slice(0, 6)]);
  });

  it("touches no other host when one is added and one removed", async () => {
    const added = await new SshHost().listen();
    const before = connections();
    await stack.set({ hosts: { first: added.connection, ...entries, h5: undefined } }).up();
    assert.deepEqual([read(added.root, "version"), connections()], ["2", before.with(5, before[5] + 1)]);
  });

  it("refuses a renamed host until it is given its former name", async () => {
    const renamed = (formerName) => ({ hosts: { h0: entries.h0, one: { connection: entries.h1, formerName } } });
    await stack.set(renamed(undefined)).fails(/claimed by .*edge-h1\s[^]*formerName/);
    await stack.set(renamed("h1")).up();
    assert.equal(read(hosts[1].root, "version"), "2");
  });
});

describe("waves", () => {
  it("are never empty, and never larger than maxUnavailable", () => {
    assert.deepEqual(planWaves([..."abcdef"], 3, 2), [["a", "b"], ["c"], ["d", "e"], ["f"]]);
    assert.deepEqual(planWaves([..."abc"], 0, "10%"), [["a"], ["b"], ["c"]]);
    for (const bad of [0, 1.5, "0%", "2", "200%"])
      assert.match(
        refusal(() => planWaves(["a"], 1, bad)),
        /^maxUnavailable/,
      );
  });
});
