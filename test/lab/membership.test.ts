// How nodes come into a real cluster and leave it: tokens, the flex agent's stand-in, and what a new instance reports.
import assert from "node:assert/strict";
import { bootstrapManifests } from "../../core";
import { compile } from "../../core/compile/compile";
import { configDigest } from "../../core/compile/contract";
import { DirectStack } from "../support/direct-stack";
import { exists, read, STATE, write } from "../support/files";
import { image, Repo, script } from "../support/hotfixes";
import { SCRIPTS } from "../support/node";
import { cli, until } from "../support/processes";
import { assertHidden, flex } from "../support/specs";
import { agentHost, PROGRAM } from "./agent-host";
import { ControlPlane, isReady } from "./control-plane";
import { cloudInit } from "./guest";
import { agentRelease } from "./hosts";

describe("a cluster's membership", () => {
  let plane;
  before(async () => (plane = await ControlPlane.start()));
  afterEach(async () => {
    await plane.clear();
    const items = bootstrapManifests(plane.contract.bootstrapToken);
    await plane.kubectl("delete --ignore-not-found -f -", JSON.stringify({ apiVersion: "v1", kind: "List", items }));
  });
  after(() => plane.stop());

  it("has a token that rotates, whose old one lasts for the grace period, and which never shows", async () => {
    const stack = await DirectStack.create(
      `const { token, tokenId, expiry } = new BootstrapToken("nodes", { cluster: { kubeconfig: given.kubeconfig }, ...given.args });
      Object.assign(exports, { token, tokenId, expiry });`,
      { kubeconfig: plane.kubeconfig(), args: {} },
    );
    const tokens = new Set<string>();
    async function tokenAfter(args, ...flags) {
      await stack.set({ args }).up(...flags);
      const { token } = await stack.outputs();
      tokens.add(token);
      await until("the token to work", () => plane.accepts(token));
      return token;
    }
    const secretOf = (token) =>
      plane.request(`/api/v1/namespaces/kube-system/secrets/bootstrap-token-${token.slice(0, 6)}`);
    const hoursLeft = async (token) => {
      const { expiration } = (await secretOf(token)).body.data;
      return expiration && Math.round((Date.parse(atob(expiration)) - Date.now()) / 3_600_000);
    };

    // The first attempt gets as far as the bindings.
    plane.gateway.onRequest = (line) => (plane.gateway.isDown = /^POST .*secrets/.test(line));
    await stack.fails(/Could not create the Secret/);
    plane.gateway.reset();

    const first = await tokenAfter({});
    await stack.refresh();
    await stack.assertNoChange();
    const second = await tokenAfter({ rotation: "2" });
    assert.deepEqual(
      [await plane.accepts(first), await hoursLeft(first), await hoursLeft(second)],
      [true, 24, undefined],
    );
    assert.equal(await tokenAfter({ rotation: "2", rotateAfterDays: 1, expireAfterDays: 2 }), second);
    assert.equal(await hoursLeft(second), 48);

    const overdue = { rotation: "2", rotateAfterDays: 1e-6, gracePeriodHours: 0 };
    await tokenAfter(overdue);
    const fourth = await tokenAfter(overdue);
    await until(
      "the old tokens to stop working",
      async () => !(await plane.accepts(first)) && !(await plane.accepts(second)),
    );
    await plane.kubectl(`delete secret -n kube-system bootstrap-token-${fourth.slice(0, 6)}`);
    await tokenAfter({ rotation: "2" }, "--refresh");
    assert.equal(tokens.size, 5);

    await stack.destroy();
    assert.doesNotMatch(await plane.kubectl("get secrets,clusterrolebindings -A -o name"), /bootstrap-token-|-renew/);
    for (const token of tokens) assertHidden(stack.transcript, token.slice(7));
  });

  it("waits for a flex host's Node, labels it, joins it again for a new version, and deletes it after the reset", async () => {
    const host = await plane.host("edge-1");
    const agent = {
      ...(await agentRelease(host)),
      upgrade: "rejoin",
      beforeReset: `echo before >>${host.root}/agent-calls`,
    };
    const { kubeletConfig: _config, ...rest } = plane.contract;
    const contract = { ...rest, kubeletFlags: { "node-ip": host.address } };
    const stack = await DirectStack.create(
      `const cluster = { kubeconfig: given.kubeconfig };
      const contract = { ...given.contract, bootstrapToken: new BootstrapToken("nodes", { cluster }).token };
      const config = new NodeConfig("edge", { distro: "ubuntu", contract, provisioner: given.flex });
      exports.skipped = new FlexNode("edge-1", { config, cluster, connection: given.connection, agent: given.agent, ...given.args }).skipped;`,
      { kubeconfig: plane.kubeconfig(), contract, flex, agent, connection: host.connection },
    );
    const calls = async () =>
      (await host.sh("touch /agent-calls; cat /agent-calls; rm /agent-calls")).replaceAll(" 0022", "");
    write(host.root, { "/fail-preflight": "" });
    await stack.fails(/preflight failed/);
    await host.sh("rm /fail-preflight");
    // The refresh finds no drift, and must not make the failure pass for done.
    await stack.up("--refresh");
    await plane.assertInService(1);
    await plane.deploy(1, 0);
    assert.equal(await calls(), "preflight\npreflight\nstart");

    const labelled = { ...contract, labels: { team: "ml", rack: "b" } };
    assert.doesNotMatch(await stack.set({ contract: labelled }).up(), /will not get/);
    assert.deepEqual([(await plane.node("edge-1")).metadata.labels.rack, await calls()], ["b", ""]);
    await stack.set({ args: { nodeName: "other" } }).fails(/nodeName cannot change on a host that has joined/);

    const [{ metadata: pod }] = await plane.readyPods();
    stack.set({ args: {}, contract: { ...labelled, kubernetesVersion: "1.35.0" } });
    assert.match(await stack.preview(), /impact: .*resets the agent.*drains/);
    write(host.root, { "/fail-start": "" });
    await stack.fails(/start failed[^]*it still is/);
    assert.ok((await plane.pods()).every(({ metadata }) => metadata.uid !== pod.uid));
    assert.deepEqual(
      [await calls(), (await plane.node("edge-1")).spec.unschedulable],
      ["before\nreset\npreflight\nstart", true],
    );
    await host.sh("rm /fail-start");
    await stack.up();
    await plane.assertInService(1);
    await until("the pod", async () => (await plane.readyPods()).length === 1);
    assert.deepEqual([await calls(), (await stack.outputs()).skipped], ["reset\npreflight\nstart", []]);
    await stack.up("--refresh", "--expect-no-changes");

    const order = [];
    plane.gateway.onRequest = (line) =>
      /eviction|^DELETE .*nodes/.test(line) && order.push([line.split(" ")[0], exists(host.root, STATE, "joined")]);
    await stack.destroy();
    assert.deepEqual(
      [order, await calls(), await plane.nodes()],
      [
        [
          ["POST", true],
          ["DELETE", false],
        ],
        "before\nreset",
        [],
      ],
    );
  });

  it("joins a flex host again for a new digest of its own processor, and not for another's", async () => {
    await plane.apply(...bootstrapManifests(plane.contract.bootstrapToken));
    const { host, given, agent, calls } = await agentHost(plane);
    const [own, other] = process.arch === "x64" ? ["amd64", "arm64"] : ["arm64", "amd64"];
    const stack = await DirectStack.create(PROGRAM, given);
    const callsFor = async (release, more = {}) => {
      const args = { agent: { ...release, upgrade: "rejoin", sha256: { [own]: release.sha256, ...more } } };
      await stack.set({ args: { ...args, cluster: { kubeconfig: plane.kubeconfig() } } }).up();
      return calls();
    };
    assert.equal(await callsFor(agent), "preflight\nstart");
    assert.equal(await callsFor(agent, { [other]: "1".repeat(64) }), "");
    const newer = await agentRelease(host, `${read(host.root, "/usr/local/bin/aks-flex-node")}# newer\n`);
    assert.equal(await callsFor(newer, { [other]: "1".repeat(64) }), "reset\npreflight\nstart");
    assert.match(read(host.root, "/usr/local/bin/aks-flex-node"), /# newer/);
    await plane.assertInService(1);
  });

  it("shows the config and hotfix of instances that only booted, one of whose hotfix failed open", async () => {
    const repo = new Repo().fix("fixed", "cse_config.sh");
    const version = await repo.build();
    const spec = repo.spec({ delivery: "delta" }, { contract: plane.contract });
    const other = { [`${SCRIPTS}/provision_configs.sh`]: script("cse_config.sh", "other") };
    const [, failed] = await Promise.all([
      plane.guest("Fixed", { ...image(), ...cloudInit(spec) }).boot(),
      plane.guest("failed", { ...image(), ...other, ...cloudInit(spec) }).boot(),
    ]);
    // It reboots before it can join.
    await failed.reboot();
    await plane.apply(...bootstrapManifests(plane.contract.bootstrapToken), {
      apiVersion: "v1",
      kind: "Node",
      metadata: { name: "foreign" },
    });
    await until(
      "the Nodes",
      async () =>
        (await plane.nodes()).filter((node) => isReady(node) && node.metadata.annotations["aks-bootstrap/config"])
          .length === 2,
    );
    const digest = configDigest(compile(spec).plan, plane.contract);
    const { stdout } = await cli(["status", "--kubeconfig", plane.adminFile]);
    assert.deepEqual(
      stdout
        .trim()
        .split("\n")
        .map((line) => line.split(/ {3,}/)),
      [
        ["NAME", "STATUS", "CONFIG", "HOTFIX"],
        ["failed", "Ready", digest, `none (${version} failed)`],
        ["fixed", "Ready", digest, version],
        ["foreign", "NotReady", "unknown", "unknown"],
      ],
      read(failed.root, STATE, "status"),
    );
    await until(
      "the unit to go",
      async () => (await failed.sh("find /etc /var/lib/aks-bootstrap -name '*announce*'")) === "",
    );
  });
});
