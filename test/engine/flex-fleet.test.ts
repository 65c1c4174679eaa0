import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { planWaves } from "../../rollout/waves";
import { read, scratch, write } from "../support/files";
import { flex, refusal, sample } from "../support/specs";
import { SshHost } from "../support/ssh-host";
import { Stack, UP } from "../support/stack";

const PROGRAM = `
  const config = new NodeConfig("edge", { ...given.spec, files: [{ path: "/version", content: given.version }] });
  new FlexFleet("edge", { config, hosts: given.hosts, canary: 1, maxUnavailable: given.maxUnavailable, healthCheck: given.healthCheck });`;

/** Hosts named h0, h1 and so on, and a stack that has yet to give them version 1. */
async function newFleet({ size, maxUnavailable = "40%", command = "[ ! -e sick ]" }) {
  const hosts = await Promise.all(Array.from({ length: size }, () => new SshHost().listen()));
  const entries = Object.fromEntries(hosts.map((host, index) => [`h${index}`, host.connection]));
  const stack = await Stack.create(PROGRAM, {
    spec: { ...sample, provisioner: flex },
    version: "1",
    hosts: entries,
    maxUnavailable,
    healthCheck: { command },
  });
  return { hosts, entries, stack };
}

async function runningFleet({ size }) {
  const fleet = await newFleet({ size });
  await fleet.stack.up();
  return fleet;
}

const versions = (hosts: SshHost[]) => hosts.map(({ root }) => read(root, "version")).join("");
const connections = (hosts: SshHost[]) => hosts.map((host) => host.connections);

describe("a FlexFleet", () => {
  it("takes a change on the canary alone, and then never on more than maxUnavailable of 20 hosts at once", async () => {
    const log = join(scratch(), "log");
    const command = `echo + >>${log}; sleep 0.5; echo - >>${log}`;
    const { hosts, stack } = await newFleet({ size: 20, maxUnavailable: "25%", command });
    await stack.up("--parallel", "64");
    assert.equal(versions(hosts), "1".repeat(20));
    let inFlight = 0;
    const levels = read(log)
      .trim()
      .split("\n")
      .map((mark) => (inFlight += mark === "+" ? 1 : -1));
    assert.deepEqual([levels.length, levels.slice(0, 2)], [40, [1, 0]]);
    assert.ok(Math.max(...levels) <= 5 && Math.max(...levels) > 1, levels.join());
  });

  it("gives a host its own labels and taints", async () => {
    const { hosts, entries, stack } = await newFleet({ size: 2 });
    const h0 = { connection: entries.h0, labels: { team: "own" }, taints: ["rack=b:NoExecute"] };
    await stack.set({ hosts: { ...entries, h0 } }).up();
    const [own, plain] = hosts.map(({ root }) => JSON.parse(read(root, "/etc/aks-flex-node/config.json")).node);
    assert.deepEqual(
      [own.labels.team, own.taints, plain.labels.team],
      ["own", ["sku=gpu:NoSchedule", "rack=b:NoExecute"], "ml"],
    );
  });

  it("lets a change that fails on the canary reach no other host", async () => {
    // The waves are h0, h1-h2 and h3-h4.
    const { hosts, stack } = await runningFleet({ size: 5 });
    const [canary, ...others] = hosts;
    write(canary.root, { sick: "" });
    const before = connections(others);
    await stack.set({ version: "2" }).fails(/health check/);
    await stack.fails(/health check/, ...UP, "--continue-on-error");
    assert.deepEqual([versions(hosts), connections(others)], ["11111", before]);
  });

  it("skips a dead host, stops after a failed wave, and goes on from there", async () => {
    // Without h0 the waves are h1, h2-h3, h4-h5 and h6-h7. If it counted, 40% would be three hosts.
    const { hosts, entries, stack } = await runningFleet({ size: 8 });
    write(hosts[5].root, { sick: "" });
    const h0 = { connection: entries.h0, unreachable: true };
    await stack.set({ version: "2", hosts: { ...entries, h0 } }).fails(/health check/);
    assert.match(versions(hosts), /^1222[12]111$/);
    const settled = hosts.slice(0, 4);
    const before = connections(settled);
    rmSync(join(hosts[5].root, "sick"));
    await stack.up();
    assert.deepEqual([versions(hosts), connections(settled)], ["12222222", before]);
  });

  it("touches no other host when one is added and one removed", async () => {
    const { hosts, entries, stack } = await runningFleet({ size: 5 });
    const added = await new SshHost().listen();
    const before = connections(hosts);
    await stack.set({ hosts: { first: added.connection, ...entries, h3: undefined } }).up();
    assert.deepEqual([read(added.root, "version"), connections(hosts)], ["1", before.with(3, before[3] + 1)]);
  });

  it("refuses a renamed host until it is given its former name", async () => {
    const { hosts, entries, stack } = await runningFleet({ size: 3 });
    const renamed = (formerName) => ({ hosts: { h0: entries.h0, one: { connection: entries.h1, formerName } } });
    await stack.set(renamed(undefined)).fails(/claimed by .*edge-h1\s[^]*formerName/);
    await stack.set(renamed("h1")).up();
    assert.equal(read(hosts[1].root, "version"), "1");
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
