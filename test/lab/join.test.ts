import assert from "node:assert/strict";
import { bootstrapManifests } from "../../core";
import { DirectStack } from "../support/direct-stack";
import { exists, read, STATE, write } from "../support/files";
import { until } from "../support/processes";
import { DESTROY } from "../support/project";
import { assertHidden, flex, TOKEN_SECRET } from "../support/specs";
import { newKey } from "../support/ssh-host";
import { agentHost, PROGRAM, RESET } from "./agent-host";
import { ControlPlane } from "./control-plane";
import { agentRelease } from "./hosts";

const CONFIG = "/etc/aks-flex-node/config.json";
const SECOND_TOKEN = "second.fedcba9876543210";
const UNKNOWN_TOKEN = "absent.fedcba9876543210";
/** The cluster learns of it only after a host has tried it. */
const LATE_TOKEN = "latest.fedcba9876543210";

describe("joining a flex host", () => {
  let plane;
  before(async () => {
    plane = await ControlPlane.start();
    await plane.apply(...bootstrapManifests(plane.contract.bootstrapToken));
  });
  afterEach(() => plane.clear());
  after(() => plane.stop());

  async function setUp(tree = {}) {
    const { given, ...rest } = await agentHost(plane, tree);
    return { ...rest, stack: await DirectStack.create(PROGRAM, given) };
  }

  it("joins once under its nodeName, takes a new token and key, and is drained and reset when destroyed", async () => {
    const { host, stack, agent, specWith, calls, readyNode } = await setUp();
    const watch = host.run("until [ -e /stop ]; do ps -eo args; sleep 0.02; done | sort -u");
    await stack.set({ args: { agent, healthCheck: { command: `sleep 1 # abcdef.${TOKEN_SECRET}` } } }).up();
    write(host.root, { "/stop": "" });
    const { stdout } = await watch;
    assert.match(stdout, /^sudo -n bash -s$[^]*^timeout .* bash/m);
    assertHidden(stdout, TOKEN_SECRET);
    assert.match(await plane.kubectl("get csr"), /system:bootstrap:abcdef .* Approved,Issued/);
    assert.equal((await readyNode()).metadata.labels.team, "ml");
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
    await stack.fails(/beforeReset failed, so the node was not reset/, ...DESTROY);
    await stack.set({ args: { agent } }).up();
    await stack.destroy();
    assert.equal(await calls(), `drain ${host.address}\nreset`);
    assert.ok(!exists(host.root, "/etc/aks-bootstrap"));
    for (const secret of [TOKEN_SECRET, SECOND_TOKEN.slice(7), host.clientKey.private.split("\n")[1]])
      assertHidden(stack.transcript, secret);
  });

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

  it("recovers from a failed start at the next up, and keeps that failure's log", async () => {
    const { host, stack, calls, assertJoined } = await setUp({ "/fail-start": "" });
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
    const { host, stack, assertJoined } = await setUp(tree);
    await stack.fails(/start failed/);
    await stack.fails(/would also remove this host's Azure Arc agent/);
    await host.sh(`rm /fail-start; systemctl stop systemd-nspawn@kube1
      rm -rf /var/lib/machines/kube1 /etc/systemd/system/systemd-nspawn@kube1.service.d`);
    await stack.up("--refresh");
    await assertJoined();
    assert.ok(exists(host.root, "/usr/bin/azcmagent"));
  });

  it("fails while kubelet has no certificate, and then joins with a new token or a late certificate", async () => {
    const { stack, agent, specWith, calls, readyNode, assertJoined } = await setUp();
    stack.set({ spec: specWith({ bootstrapToken: UNKNOWN_TOKEN }) });
    await stack.set({ args: { agent: { ...agent, joinTimeoutSeconds: 3 } } }).fails(/no certificate within 3 seconds/);
    await stack.set({ spec: specWith({ bootstrapToken: LATE_TOKEN }) }).fails(/no certificate/);
    assert.equal(await calls(), "preflight\nstart\nreset\npreflight\nstart");
    await plane.apply(...bootstrapManifests(LATE_TOKEN));
    await readyNode();
    await stack.up();
    assert.equal(await calls(), "");
    await assertJoined();
  });

  it("does not wait for a certificate when kubelet signs in with an Azure identity", async () => {
    const { host, stack, agent, specWith } = await setUp();
    const spec = { ...specWith({ bootstrapToken: undefined }), provisioner: { ...flex, managedIdentity: {} } };
    await stack.set({ spec, args: { agent: { ...agent, joinTimeoutSeconds: 3 } } }).up();
    assert.ok(exists(host.root, STATE, "joined"));
  });

  it("shows a reset, by hand or by the daemon, as drift and joins again; a reset host is not reset twice", async () => {
    const { host, stack, calls, assertJoined } = await setUp();
    await stack.up();
    await host.sh(RESET);
    await calls();
    assert.match(await stack.refresh(), /daemon-state.json.*its agent was reset/);
    await stack.up();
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
    await host.reboot();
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
