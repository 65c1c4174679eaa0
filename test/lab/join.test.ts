// The flex agent is a stand-in. Its kubelet, and the API server that lets it in or not, are real.
import assert from "node:assert/strict";
import { exists, read, STATE, write } from "../support/files";
import { until } from "../support/processes";
import { assertHidden, flex, TOKEN_SECRET } from "../support/specs";
import { newKey } from "../support/ssh-host";
import { DESTROY, Stack } from "../support/stack";
import { admit, kubectl, labCluster, whenReady } from "./cluster";
import { Guest } from "./guest";
import { agentRelease, Host } from "./hosts";

const PROGRAM = `
  const config = new NodeConfig("edge", given.spec);
  exports.skipped = new FlexNode("edge-1", { config, connection: given.connection, nodeName: "edge-1", ...given.args }).skipped;`;

const CONFIG = "/etc/aks-flex-node/config.json";
const RESET = "/usr/local/bin/aks-flex-node reset";
const SECOND_TOKEN = "second.fedcba9876543210";

async function setUp({ admitted = true, tree = {} } = {}) {
  const cluster = labCluster();
  const host = await cluster.guest(tree, Host).boot();
  if (admitted) await admit(host);
  const agent = {
    ...(await agentRelease(host)),
    beforeReset: `echo "drain $AKS_BOOTSTRAP_HOST" >>${host.root}/agent-calls`,
  };
  const specWith = (changes = {}) => ({
    distro: "ubuntu",
    contract: { ...cluster.contract, kubeletFlags: { "node-ip": "127.0.0.1" }, ...changes },
    provisioner: flex,
  });
  const stack = await Stack.create(PROGRAM, { spec: specWith(), connection: host.connection, args: { agent } });
  /** What the agent has been asked since the last time. */
  const calls = async () =>
    (await host.sh("touch /agent-calls; cat /agent-calls; rm /agent-calls")).replaceAll(" 0022", "");
  async function assertJoined() {
    assert.ok(exists(host.root, STATE, "joined") && !exists(host.root, STATE, "joining"));
    // The Node of an earlier join would still look Ready, so this one has to register afresh.
    await kubectl(host, "delete node --all");
    await host.sh("systemctl restart systemd-nspawn@kube1");
    return whenReady(host, "node", "edge-1");
  }
  return { host, stack, agent, specWith, calls, assertJoined };
}

describe("joining a flex host", () => {
  afterEach(Guest.stopAll);

  it("installs no release with the wrong digest or without preflight, and starts nothing after a failed preflight", async () => {
    const { host, stack, agent, calls } = await setUp();
    await stack.set({ args: { agent: { ...agent, sha256: "0".repeat(64) } } }).fails(/does not match agent.sha256/);
    const trusted = read(host.root, "/etc/ssl/certs/ca-certificates.crt");
    const old = await agentRelease(host, '#!/bin/sh\necho "unknown command $1"; exit 1\n');
    await stack.set({ args: { agent: old } }).fails(/has no preflight command.*v0.1.4 or later/);
    assert.ok(!exists(host.root, "/usr/local/bin/aks-flex-node"));
    write(host.root, { "/fail-preflight": "", "/etc/ssl/certs/ca-certificates.crt": trusted });
    await stack.set({ args: { agent } }).fails(/preflight failed/);
    assert.equal(await calls(), "preflight");
    assertHidden(stack.transcript, TOKEN_SECRET);
  });

  it("joins once under its nodeName, takes a new token and key, and is drained and reset when destroyed", async () => {
    const { host, stack, agent, specWith, calls } = await setUp();
    const watch = host.run("until [ -e /stop ]; do ps -eo args; sleep 0.02; done | sort -u");
    await stack.set({ args: { agent, healthCheck: { command: `sleep 1 # abcdef.${TOKEN_SECRET}` } } }).up();
    write(host.root, { "/stop": "" });
    const { stdout } = await watch;
    assert.match(stdout, /^sudo -n bash -s$[^]*^timeout .* bash/m);
    assertHidden(stdout, TOKEN_SECRET);
    assert.match(await kubectl(host, "get csr"), /system:bootstrap:abcdef .* Approved,Issued/);
    assert.equal((await whenReady(host, "node", "edge-1")).metadata.labels.team, "ml");
    await until("the daemon's own certificate", () => exists(host.root, "agent-approved"));
    await stack.assertNoChange();

    await stack.set({ args: { agent }, spec: specWith({ bootstrapToken: SECOND_TOKEN }) }).up();
    host.clientKey = newKey();
    host.authorise();
    await stack.set({ connection: host.connection }).up();
    const tokens = read(host.root, "agent-tokens").trim().split("\n");
    assert.deepEqual([await calls(), tokens.length, new Set(tokens).size], ["preflight\nstart", 2, 2]);
    assert.doesNotMatch(stack.transcript, /will not get/);

    await stack.set({ args: { agent: { ...agent, beforeReset: "false" } } }).up();
    await stack.exported();
    await stack.fails(/beforeReset failed, so the node was not reset/, ...DESTROY);
    await stack.set({ args: { agent } }).up();
    await stack.destroy();
    assert.equal(await calls(), `drain ${host.address}\nreset`);
    assert.ok(!exists(host.root, "/etc/aks-bootstrap"));
    for (const secret of [TOKEN_SECRET, SECOND_TOKEN.slice(7), host.clientKey.private.split("\n")[1]])
      assertHidden(stack.transcript, secret);
  });

  it("recovers from a failed start at the next up, and keeps that failure's log", async () => {
    const { host, stack, calls, assertJoined } = await setUp({ tree: { "/fail-start": "" } });
    await stack.fails(/start failed/);
    const config = read(host.root, CONFIG);
    await host.sh("rm /fail-start");
    await stack.up();
    assert.deepEqual([await calls(), read(host.root, CONFIG)], ["preflight\nstart\nreset\npreflight\nstart", config]);
    assert.match(read(host.root, STATE, "agent.log"), /bootstrap failed: download node-problem-detector/);
    await assertJoined();
    await stack.refresh();
    await stack.assertNoChange();
  });

  it("does not recover at the price of someone else's Arc agent, and the way that it names works", async () => {
    const tree = { "/fail-start": "", "/usr/bin/azcmagent": ["#!/bin/sh\n", 0o755] };
    const { host, stack, assertJoined } = await setUp({ tree });
    await stack.fails(/start failed/);
    await stack.fails(/would also remove this host's Azure Arc agent/);
    await host.sh(`rm /fail-start; systemctl stop systemd-nspawn@kube1
      rm -rf /var/lib/machines/kube1 /etc/systemd/system/systemd-nspawn@kube1.service.d`);
    await stack.up("--refresh");
    await assertJoined();
    assert.ok(exists(host.root, "/usr/bin/azcmagent"));
  });

  it("fails while kubelet has no certificate, and then joins with a new token or a late certificate", async () => {
    const { host, stack, agent, specWith, calls, assertJoined } = await setUp({ admitted: false });
    await stack.set({ args: { agent: { ...agent, joinTimeoutSeconds: 3 } } }).fails(/no certificate within 3 seconds/);
    await stack.set({ spec: specWith({ bootstrapToken: SECOND_TOKEN }) }).fails(/no certificate/);
    assert.equal(await calls(), "preflight\nstart\nreset\npreflight\nstart");
    await admit(host, SECOND_TOKEN);
    await whenReady(host, "node", "edge-1");
    await stack.up();
    assert.equal(await calls(), "");
    await assertJoined();
  });

  it("does not wait for a certificate when kubelet signs in with an Azure identity", async () => {
    const { host, stack, agent, specWith } = await setUp({ admitted: false });
    const spec = { ...specWith({ bootstrapToken: undefined }), provisioner: { ...flex, managedIdentity: {} } };
    await stack.set({ spec, args: { agent: { ...agent, joinTimeoutSeconds: 3 } } }).up();
    assert.ok(exists(host.root, STATE, "joined"));
  });

  it("shows a reset, by hand or by the daemon, as drift and joins again; a reset host is not reset twice", async () => {
    const { host, stack, calls, assertJoined } = await setUp();
    await stack.up();
    await host.sh(RESET);
    await calls();
    assert.match(await stack.must("preview", "--refresh", "--diff"), /daemon-state.json.*its agent was reset/);
    await stack.up("--refresh");
    assert.equal(await calls(), "preflight\nstart");
    await assertJoined();

    write(host.root, { "/machine-deleted": "" });
    await until("the daemon's reset", () => !exists(host.root, "/etc/systemd/system/aks-flex-node-agent.service"));
    await stack.up("--refresh");
    await assertJoined();

    await host.sh(RESET);
    await calls();
    await stack.destroy();
    assert.deepEqual([await calls(), exists(host.root, STATE, "joined")], ["", false]);
  });

  it("warns of a version that a joined host will not get, until it has joined again", async () => {
    const { host, stack, agent, specWith, calls } = await setUp();
    await stack.up();
    await calls();
    const newer = {
      ...agent,
      ...(await agentRelease(host, `${read(host.root, "/usr/local/bin/aks-flex-node")}# newer\n`)),
    };
    stack.set({ spec: specWith({ kubernetesVersion: "1.35.0" }), args: { agent: newer } });
    assert.match(
      await stack.preview(),
      /warning: .*will not get the changed contract.kubernetesVersion, agent's version/,
    );
    await stack.up();
    assert.deepEqual([await calls(), (await stack.outputs()).skipped.length], ["", 2]);
    await host.sh(RESET);
    assert.doesNotMatch(await stack.up("--refresh"), /will not get/);
    assert.deepEqual((await stack.outputs()).skipped, []);
    assert.match(read(host.root, "/usr/local/bin/aks-flex-node"), /# newer/);
  });

  it("joins a rebuilt host again, and forgets an unreachable one without a reset", async () => {
    const { host, stack, agent, calls, assertJoined } = await setUp();
    await stack.up();
    await host.sh(`${RESET}; rm -r ${STATE} /etc/aks-bootstrap /agent-calls`);
    host.newHostKeys();
    await admit(await host.reboot());
    const hostKey = read(host.root, "/etc/ssh/ssh_host_ed25519_key.pub");
    await stack.set({ connection: { ...host.connection, hostKey } }).up();
    assert.equal(await calls(), "preflight\nstart");
    await assertJoined();
    await host.stop();
    await stack.set({ args: { agent, unreachable: true } }).up();
    await stack.destroy();
    assert.ok(!exists(host.root, "agent-calls"));
  });
});
