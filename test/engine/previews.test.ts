// How long a preview is, and what its impact line says.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import { join } from "node:path";
import { POOL } from "../support/azure";
import { read, scratch, TOP, write } from "../support/files";
import { Repo } from "../support/hotfixes";
import { assertHidden, contract, sample, TOKEN_SECRET } from "../support/specs";
import { Stack } from "../support/stack";

const linesOf = (preview: string) => preview.trimEnd().split("\n");
const impactsOf = (preview: string) =>
  linesOf(preview)
    .filter((line) => line.startsWith("impact: "))
    .map((line) => line.slice("impact: ".length))
    .sort();
/** The lines of a config's text that are added or removed. */
const changesOf = (preview: string) =>
  linesOf(preview)
    .filter((line) => /^\s*[-+] (\/|\(|\.\.\.)/.test(line))
    .map((line) => line.trim());

function assertAtMost(lines: number, preview: string) {
  assert.ok(linesOf(preview).length <= lines, `${linesOf(preview).length} lines:\n${preview}`);
}

const withLabel = (team: string) => ({ ...contract, labels: { ...contract.labels, team } });

describe("the preview of a fleet of 20 hosts", () => {
  const IN_FOLDERS = "under a root folder no unit or script runs, and nothing reboots";
  const ALL = "on 20 hosts, 1 first and then 5 at a time";
  const PROGRAM = `
    const later = (name, value) => new pulumi.dynamic.Resource({ create: async (outs) => ({ id: "1", outs: { later: outs.value } }) }, name, { value, later: undefined }).later;
    const { contract } = given.spec;
    const bootstrapToken = given.laterToken ? later("token", given.laterToken) : contract.bootstrapToken;
    const config = new NodeConfig(given.name ?? "edge", { ...given.spec, contract: { ...contract, bootstrapToken } });
    new FlexFleet("edge", { config, hosts: given.hosts, maxUnavailable: "25%" });`;
  const filesWith = (chrony: string, cmdline: string) => [
    { path: "/etc/chrony.conf", content: chrony, onChange: { restart: ["chrony.service"] } },
    { path: "/etc/cmdline", content: cmdline, onChange: { reboot: true } },
  ];
  const SPEC = { ...sample, provisioner: { kind: "custom" }, files: filesWith("pool a\n", "quiet\n") };
  let stack: Stack, hosts;
  const previewOf = (changes) =>
    stack.set({ spec: SPEC, hosts, laterToken: undefined, name: undefined, ...changes }).preview();

  before(async () => {
    hosts = Object.fromEntries(Array.from({ length: 20 }, (_, index) => [`h${index}`, { root: scratch() }]));
    stack = await Stack.create(PROGRAM, { spec: SPEC, hosts });
    await stack.up();
  });

  it("shows nothing on the hosts when only their config's name changes", async () => {
    assert.doesNotMatch(await previewOf({ name: "renamed" }), /Files|impact/);
  });

  it("names the config that the hosts move to", async () => {
    const preview = await previewOf({ name: "other", spec: { ...SPEC, files: [] } });
    assert.equal(preview.match(/~ config *: "edge" => "other"/g)?.length, 20);
  });

  it("shows a label once, and says that the Nodes will not get it", async () => {
    const preview = await previewOf({ spec: { ...SPEC, contract: withLabel("web") } });
    assertAtMost(130, preview);
    assert.equal(preview.match(/warning: cluster: is not set/g)?.length, 1);
    assert.deepEqual(changesOf(preview), [
      "- /etc/aks-bootstrap/bootstrap.yaml |   team: ml",
      "+ /etc/aks-bootstrap/bootstrap.yaml |   team: web",
      "- /etc/default/kubelet | KUBELET_NODE_LABELS=example.com/accelerator=a100,team=ml",
      "+ /etc/default/kubelet | KUBELET_NODE_LABELS=example.com/accelerator=a100,team=web",
    ]);
    assert.deepEqual(impactsOf(preview), [
      `FlexFleet "edge": changes 2 files ${ALL}; no restart; no drain; without cluster, a Node that has joined keeps its labels`,
    ]);
  });

  it("says that a token restarts nothing, even while it is unknown", async () => {
    const token = "abcdef.fedcba9876543210";
    const known = await previewOf({ spec: { ...SPEC, contract: { ...contract, bootstrapToken: token } } });
    assertAtMost(150, known);
    assert.match(changesOf(known).join("\n"), /^\+ \(secrets\) \| contract.bootstrapToken: \w{8}$/m);
    const unknown = await previewOf({ laterToken: token });
    assertAtMost(160, unknown);
    const impact = (verb: string) => [`FlexFleet "edge": ${verb} 2 files ${ALL}; no restart; no drain`];
    assert.deepEqual([impactsOf(known), impactsOf(unknown)], [impact("changes"), impact("may change")]);
    assertHidden(known + unknown, TOKEN_SECRET);
    assertHidden(known, "fedcba9876543210");
  });

  it("names the unit that restarts, and a drain that cannot be made", async () => {
    assert.deepEqual(impactsOf(await previewOf({ spec: { ...SPEC, files: filesWith("pool b\n", "quiet\n") } })), [
      `FlexFleet "edge": changes /etc/chrony.conf and restarts chrony.service ${ALL}; no drain; ${IN_FOLDERS}`,
    ]);
    const preview = await previewOf({ spec: { ...SPEC, files: filesWith("pool a\n", "loud\n") } });
    assertAtMost(130, preview);
    assert.deepEqual(impactsOf(preview), [
      `FlexFleet "edge": changes /etc/cmdline ${ALL}; no drain, because cluster is not set; ${IN_FOLDERS}`,
    ]);
  });

  it("shows the lines of a first hotfix, and none of the rest of its file", async () => {
    const repo = new Repo().fix("fixed", "cse_main.sh");
    await repo.build();
    const { hotfix, imageVersion } = repo.spec();
    const preview = await previewOf({ spec: { ...SPEC, hotfix, imageVersion } });
    assert.deepEqual(
      changesOf(preview).filter((line) => line.includes("provision.sh")),
      [
        " (mode 0744, against the image's file)",
        " | @@ -31,3 +31,3 @@",
        " |  step_28",
        " |  step_29",
        " | -echo old",
        " | +echo fixed",
      ].map((line) => `+ /opt/azure/containers/provision.sh${line}`),
    );
    assertAtMost(140, preview);
    assert.deepEqual(impactsOf(preview), [`FlexFleet "edge": applies hotfix 202608.04.1 ${ALL}; no restart; no drain`]);
  });

  it("counts only the hosts that change, and those that are targeted", async () => {
    const own = await previewOf({ hosts: { ...hosts, h7: { connection: hosts.h7, taints: ["rack=b:NoExecute"] } } });
    assertAtMost(25, own);
    assert.match(own, /\+ taints: "rack=b:NoExecute"/);
    assert.match(impactsOf(own).join("\n"), /^FlexFleet "edge": changes 2 files on h7; [^\n]*keeps its taints[^\n]*$/);
    stack.set({ hosts, spec: { ...SPEC, files: filesWith("pool b\n", "quiet\n") } });
    const targeted = await stack.must(
      "preview",
      "--diff",
      "--target",
      "**Files::edge-h0",
      "--target",
      "**Files::edge-h1",
    );
    assert.match(impactsOf(targeted).join("\n"), /^[^\n]* on h0 and h1, 1 at a time;[^\n]*$/);
  });

  it("keeps a host's state small", async () => {
    const stored = (await stack.resources()).filter(({ type }) => type.endsWith(":Files"));
    const sizes = stored.map((resource) => JSON.stringify(resource).length);
    assert.ok(sizes.length === 20 && Math.max(...sizes) < 16_000, sizes.join());
  });
});

describe("the preview of three pools on one base", () => {
  const PROGRAM = `
    const base = new NodeConfig("base", given.spec);
    for (const tier of ["gpu", "search", "web"]) {
      const config = base.extend(tier, { contract: { labels: { tier: given.tiers?.[tier] ?? tier } } });
      new NodePool(tier, { config, ...given.pool });
    }`;
  const SPEC = { ...sample, provisioner: { kind: "aks" } };
  const forEachPool = (impact: string) => ["gpu", "search", "web"].map((pool) => `NodePool "${pool}": ${impact}`);
  const MISSED =
    "changes the custom data of new instances; 3 running instances will not get this, because the pool has no rollout";
  let stack: Stack;

  before(async () => {
    stack = await Stack.create(PROGRAM, { spec: SPEC, pool: { ...POOL, location: "westus2" } });
    await stack.up();
  });

  it("shows the base's label once, and says that running instances will not get it", async () => {
    const preview = await stack.set({ spec: { ...SPEC, contract: withLabel("web") }, tiers: {} }).preview();
    assertAtMost(100, preview);
    assert.deepEqual([preview.match(/NodeConfig: \(update\)/g)?.length, changesOf(preview).length], [1, 4]);
    assert.deepEqual(impactsOf(preview), forEachPool(MISSED));
  });

  it("shows a layer's label on that layer alone", async () => {
    const preview = await stack.set({ spec: SPEC, tiers: { gpu: "fast" } }).preview();
    assertAtMost(50, preview);
    assert.match(preview, /NodeConfig::gpu\][^]*\+ \/etc\/aks-bootstrap\/bootstrap.yaml \| \+ {2}tier: fast/);
    assert.deepEqual(impactsOf(preview), [`NodePool "gpu": ${MISSED}`]);
  });

  it("says that an upgrade of the package concerns only new instances", async () => {
    // The program then runs as a later release would, whose applier has other bytes.
    const program = read(stack.folder, "index.js");
    const upgrade = `require(require("path").join(require.resolve("pulumi-aks-bootstrap"), "../applier/text")).APPLIER += "\\n";\n`;
    write(stack.folder, { "index.js": upgrade + program });
    const preview = await stack.set({ spec: SPEC, tiers: {} }).preview();
    write(stack.folder, { "index.js": program });
    assertAtMost(70, preview);
    assert.match(changesOf(preview).join("\n"), /^- \(package\) \| applier: \w{8}\n\+ \(package\) \| applier: \w{8}$/);
    assert.deepEqual(
      impactsOf(preview),
      forEachPool("new instances get this release's applier; running instances need nothing"),
    );
  });
});

describe("the README's preview", () => {
  it("is part of what the quick start prints", async () => {
    const folder = scratch({ "Pulumi.yaml": read(TOP, "Pulumi.yaml") });
    fs.cpSync(join(TOP, "examples/quick-start"), join(folder, "examples/quick-start"), { recursive: true });
    fs.symlinkSync(join(TOP, "node_modules"), join(folder, "node_modules"));
    const stack = await Stack.open(folder);
    stack.env.PULUMI_NODEJS_TRANSPILE_ONLY = "true";
    await stack.up();
    await stack.must("config", "set", "ntpServer", "ntp2.example.com");
    const preview = await stack.preview();
    const comparable = (text: string) => linesOf(text.replace(/\bdev\b|\bdemo\b| +$/gm, ""));
    const shown = comparable(/^```diff\n(.*?)^```/ms.exec(read(TOP, "README.md"))![1]);
    assert.deepEqual(
      comparable(preview).filter((line) => shown.includes(line)),
      shown,
    );
  });
});

describe("a large source file", () => {
  const PROGRAM = `
    const config = new NodeConfig("c", { distro: "other", files: [{ path: "/large", source: given.source }] });
    if (given.rewrites) config.manifest.apply(() => require("fs").appendFileSync(given.source, "more"));
    new FlexNode("n", { config, connection: { root: "node" } });`;

  it("stays out of the state, and is needed for no refresh and no destroy", async () => {
    const text = randomBytes(1 << 20).toString("hex");
    const stack = await Stack.create(PROGRAM, { source: "first" });
    write(stack.folder, { first: text });
    await stack.up();
    assert.ok(read(stack.folder, "node/large") === text);
    assert.ok((await stack.exported()).length < 30_000);

    fs.renameSync(join(stack.folder, "first"), join(stack.folder, "moved"));
    write(stack.folder, { "node/large": "edited" });
    assert.match(await stack.refresh(), /\/large: differs on the host/);
    await stack
      .set({ source: "moved", rewrites: true })
      .fails(/source of \/large has changed since the program read it/);
    write(stack.folder, { moved: text });
    await stack.set({ rewrites: false }).up();
    assert.ok(read(stack.folder, "node/large") === text);

    fs.rmSync(join(stack.folder, "moved"));
    await stack.destroy();
    assert.ok(!fs.existsSync(join(stack.folder, "node/large")));
  });
});
