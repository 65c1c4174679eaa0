// What a fleet needs of the engine: its order, its targets and its aliases. test/scenarios has the rest.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { exists, read, scratch, write } from "../support/files";
import { DESTROY, Stack, UP } from "../support/stack";

const PROGRAM = `
  const later = (value) => new pulumi.dynamic.Resource({ create: async (outs) => ({ id: "1", outs: { later: outs.value } }) }, value, { value, later: undefined }).later;
  const content = given.isLater ? later(given.version) : given.version;
  const config = new NodeConfig("edge", { distro: "other", files: [{ path: "/version", content }] });
  const ignore = ({ type, props, opts }) => type.endsWith(":Files") ? { props, opts: { ...opts, ignoreChanges: given.ignored } } : undefined;
  const shared = { config, healthCheck: { command: given.command } };
  for (const [name, hosts] of Object.entries(given.fleets))
    new FlexFleet(name, { ...shared, hosts, maxUnavailable: given.maxUnavailable }, { transformations: [ignore] });
  for (const [name, host] of Object.entries(given.nodes ?? {})) new FlexNode(name, { ...shared, ...host });`;

/** Folders named h0, h1 and so on, which log each health check, and a stack that has yet to give them version 1. */
async function newFleet(size: number, given = {}) {
  const roots = Array.from({ length: size }, (_, index) => scratch({ name: String(index) }));
  const hosts = Object.fromEntries(roots.map((root, index) => [`h${index}`, { root }]));
  const log = join(scratch(), "log");
  const command = `echo "+$(<name)" >>${log}; sleep \${PAUSE:-0}; echo - >>${log}; [ ! -e sick ]`;
  const stack = await Stack.create(PROGRAM, { version: "1", fleets: { edge: hosts }, command, ...given });
  const versions = () => roots.map((root) => (exists(root, "version") ? read(root, "version") : "-")).join("");
  /** Which hosts have run their check since the last call, and how many were doing so at each moment. */
  const checks = () => {
    const marks = exists(log) ? read(log).trim().split("\n") : [];
    rmSync(log, { force: true });
    let inFlight = 0;
    const levels = marks.map((mark) => (inFlight += mark === "-" ? -1 : 1));
    return { order: marks.join("").replace(/\D/g, ""), levels };
  };
  return { roots, hosts, stack, versions, checks };
}

async function runningFleet(size: number, given = {}) {
  const fleet = await newFleet(size, given);
  await fleet.stack.up();
  fleet.checks();
  return fleet;
}

describe("a FlexFleet under the engine", () => {
  for (const flags of [[], ["--parallel", "1"]]) {
    it(`keeps its canary and its budget, and starts no host after a failure, with ${flags.join(" ") || "the default parallelism"}`, async () => {
      const { roots, stack, versions, checks } = await newFleet(9, { maxUnavailable: "34%" });
      stack.env.PAUSE = flags.length > 0 ? "0" : "2";
      await stack.up(...flags);
      const { order, levels } = checks();
      assert.deepEqual([versions(), order[0], levels.slice(0, 2)], ["111111111", "0", [1, 0]]);
      assert.ok(flags.length > 0 ? Math.max(...levels) === 1 : [2, 3].includes(Math.max(...levels)), levels.join());

      stack.env.PAUSE = "0";
      write(roots[0], { sick: "" });
      await stack.set({ version: "2" }).fails(/health check/, ...UP, ...flags);
      assert.deepEqual([versions(), checks().order], ["111111111", "0"]);
    });
  }

  it("changes or destroys one host alone, since none depends on another", async () => {
    const { stack, versions } = await runningFleet(3);
    const files = (await stack.resources()).filter(({ type }) => type.endsWith(":Files"));
    assert.deepEqual(
      files.flatMap(({ dependencies = [] }) => dependencies),
      [],
    );
    const only = (name: string) => ["--target", `**FlexNode::edge-${name}`, "--target-dependents"];
    await stack.set({ version: "2" }).up(...only("h1"));
    assert.equal(versions(), "121");
    await stack.must(...DESTROY, ...only("h0"));
    assert.equal(versions(), "-21");
  });

  it("strips no host with --continue-on-error, after a failure or a rename", async () => {
    const { roots, hosts, stack, versions, checks } = await runningFleet(3);
    write(roots[1], { sick: "" });
    const output = await stack.set({ version: "2" }).fails(/health check/, ...UP, "--continue-on-error");
    assert.match(output, /left alone, because another host of its fleet has failed/);
    assert.deepEqual([versions(), checks().order], ["211", "01"]);

    rmSync(join(roots[1], "sick"));
    // The second host is renamed, and the third moves, without saying so.
    const fleets = { edge: { h0: hosts.h0, one: hosts.h1 }, other: { two: hosts.h2 } };
    await stack.set({ fleets }).fails(/claimed by .*edge-h1\s[^]*movedFrom/, ...UP, "--continue-on-error");
    assert.equal(versions(), "211");
    // The engine checks the state's integrity whenever it reads it.
    await stack.set({ fleets: { edge: hosts } }).up();
    assert.equal(versions(), "222");
  });

  it("leaves a host untouched that says where it has moved from, and names one that is removed", async () => {
    const { roots, hosts, stack, versions, checks } = await newFleet(5);
    const { h4, ...four } = hosts;
    await stack.set({ fleets: { edge: four }, nodes: { single: { connection: h4 } } }).up();
    checks();
    const from = (connection, fleet, name) => ({ connection, movedFrom: { fleet, name } });
    stack.set({
      fleets: {
        edge: [{ name: "zero", connection: hosts.h0, formerName: "h0" }],
        other: { a: from(hosts.h1, "edge", "h1"), b: from(h4, undefined, "single") },
      },
      nodes: { own: from(hosts.h2, "edge", "h2") },
    });
    const preview = await stack.preview();
    assert.deepEqual(preview.match(/^impact: .*removes.*/gm), [
      'impact: FlexFleet "edge": removes h3: restores its own files and units, with their onChange; no drain',
    ]);
    assert.equal(preview.match(/Files: \((create|delete|replace)\)/g)?.join(), "Files: (delete)");
    assert.match(preview, /onDelete *: "restores its own files/);
    await stack.up();
    assert.deepEqual([versions(), checks().order], ["111-1", ""]);
    assert.ok(read(roots[1], "var/lib/aks-bootstrap/ledger").includes("::other-a\t"));
  });

  it("keeps what ignoreChanges names, and goes on once that is lifted", async () => {
    const { hosts, stack, versions } = await runningFleet(2);
    const moved = { edge: { ...hosts, h1: { root: scratch() } } };
    await stack.set({ version: "2", fleets: moved, ignored: ["connection", "address"] }).up();
    assert.equal(versions(), "22");
    await stack.set({ version: "3", fleets: { edge: hosts }, ignored: ["node"] }).up();
    assert.equal(versions(), "22");
    await stack.set({ ignored: undefined }).up();
    assert.equal(versions(), "33");
  });

  it("follows a saved plan, and changes no host under one that the engine finds the config to violate", async () => {
    const { hosts, stack, versions } = await runningFleet(3);
    const { h2: _removed, ...staying } = hosts;
    stack.env.PULUMI_EXPERIMENTAL = "true";
    await stack.set({ version: "2", fleets: { edge: staying } }).must("preview", "--save-plan", "plan.json");
    await stack.up("--plan", "plan.json");
    assert.equal(versions(), "22-");
    // The plan holds the config's lines, with a word in place of what is unknown.
    await stack.set({ version: "3", isLater: true }).must("preview", "--save-plan", "plan.json");
    await stack.fails(/NodeConfig::edge violates plan/, ...UP, "--plan", "plan.json");
    assert.equal(versions(), "22-");
  });
});
