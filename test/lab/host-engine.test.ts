// What only the real engine can show of one host: where its messages go, a user's own resources, its stored secrets, and a kill.
import assert from "node:assert/strict";
import { once } from "node:events";
import { bootstrapManifests } from "../../core";
import { exists, read, STATE, write } from "../support/files";
import { must, until } from "../support/processes";
import { assertHidden, TOKEN_SECRET } from "../support/specs";
import { PASSPHRASE, pkcs8 } from "../support/ssh-keys";
import { Stack, UP } from "../support/stack";
import { agentHost, PROGRAM as AGENT_PROGRAM } from "./agent-host";
import { idle, pauseAt, pausingArgs, pausingHost, PHASES, PROGRAM, resume, version, versionOn } from "./app-host";
import { applyOn, planOf } from "./applier";
import { ControlPlane } from "./control-plane";
import { Guest } from "./guest";
import { Host } from "./hosts";
import { rebootingHost } from "./rebooting-host";

const COMMAND_PROGRAM = `
  const { remote } = require("@pulumi/command");
  const config = new NodeConfig("edge", given.spec);
  const { connection } = new FlexNode("edge-1", { config, connection: given.connection, healthCheck: { command: given.check } });
  const command = new remote.Command("once", { connection, create: "touch ran; sudo cat /checked /opt/app/b.conf" });
  exports.stdout = pulumi.unsecret(command.stdout);
  exports.hostKeys = pulumi.unsecret(connection.apply(({ hostKey, proxy }) => [hostKey, proxy.hostKey]));`;

describe("a host under the engine", () => {
  afterEach(Guest.stopAll);

  it("shows its progress and its warnings under its own resource", async () => {
    const { stack } = await rebootingHost(Stack);
    const output = await stack.must("up", "--yes", "--skip-preview");
    assert.match(output, /:Files edge-1 creating .*rebooting the host/);
    assert.match(output, /:Files \(edge-1\):\n( {4}.*\n)* {4}warning: .*asks for a drain/);
  });

  it("gives a user's own command its connection, with the pinned keys, and only once it is done", async () => {
    const host = await new Host().boot();
    const key = pkcs8("ed25519");
    write(host.root, { "/home/ops/.ssh/authorized_keys": key.public });
    const login = { user: "ops", privateKey: key.encrypted, privateKeyPassword: PASSPHRASE };
    // The host is its own bastion.
    const connection = { ...login, host: "127.0.0.1", proxy: { ...login, host: host.address } };
    const stack = await Stack.create(COMMAND_PROGRAM, { spec: version("v1"), connection, check: "false" });
    await stack.fails(/everything was restored/);
    assert.ok(!exists(host.root, "/home/ops/ran"));

    await stack.set({ check: "sleep 2; echo checked >/checked" }).up();
    const { stdout, hostKeys } = await stack.outputs();
    assert.match(stdout, /checked\nv1$/);
    const hostKey = read(host.root, "/etc/ssh/ssh_host_ed25519_key.pub").split(" ", 2).join(" ");
    assert.deepEqual([hostKeys, exists(host.root, "/home/ops/ran")], [[hostKey, hostKey], true]);
    assert.doesNotMatch(stack.transcript + (await stack.exported()), /PRIVATE KEY/);
    assertHidden(stack.transcript, PASSPHRASE);
  });

  it("converges by cancel and up --refresh after pulumi is killed", async () => {
    const host = await pausingHost();
    const stack = await Stack.create(PROGRAM, {
      spec: version("old"),
      args: pausingArgs(),
      connection: host.connection,
    });
    await stack.up();
    stack.set({ spec: version("new") });
    const { child } = (await pauseAt(host, PHASES["between two renames"], () => stack.start(...UP))).started;
    // Its plugins are in process groups of their own, and would outlive it.
    const plugins = (await must("ps", ["-o", "pid=", "--ppid", String(child.pid)])).split("\n").map(Number);
    for (const group of [child.pid!, ...plugins]) process.kill(-group, "SIGKILL");
    await once(child, "exit");
    resume(host);
    await idle(host);
    assert.equal(versionOn(host), "new");
    await stack.must("cancel", "--yes");
    // Even when the change is withdrawn, so that state and program agree and only the host differs.
    await stack.set({ spec: version("old") }).up("--refresh");
    assert.equal(versionOn(host), "old");
    await stack.assertNoChange();
  });

  it("keeps other changes out while an unconfirmed reboot waits, and is rolled back by a second boot, which a third follows", async () => {
    const { host, stack, observe } = await rebootingHost(Stack, {
      args: { healthCheck: { command: "touch /checking; until [ -e /go-on ]; do sleep 0.1; done; false" } },
    });
    const { child, result } = stack.start("up", "--yes", "--skip-preview");
    await until("the health check", () => exists(host.root, "checking"));
    process.kill(-child.pid!, "SIGKILL");
    await result;
    write(host.root, { "go-on": "" });
    await host.sh(`flock ${STATE} true`);
    const { code, lines } = await applyOn(host, planOf({ "/other": "" }));
    assert.deepEqual([code, lines[0].code, await observe()], [2, "locked", ["one", 1, true]]);

    await host.stop();
    await host.start();
    await until("the reboot", () => host.reboots === 2);
    await until("the boot", async () => (await host.run("test -e /run/setting")).code === 0);
    assert.deepEqual(await observe(), ["the host's", 2, false]);
  });
});

describe("joining under the engine", () => {
  let plane;
  before(async () => {
    plane = await ControlPlane.start();
    await plane.apply(...bootstrapManifests(plane.contract.bootstrapToken));
  });
  afterEach(() => plane.clear());
  after(() => plane.stop());

  it("stores and prints no secret, whether it fails or not", async () => {
    const { host, given, agent } = await agentHost(plane, { "/fail-preflight": "" });
    const args = { agent, healthCheck: { command: `true # abcdef.${TOKEN_SECRET}` } };
    const stack = await Stack.create(AGENT_PROGRAM, { ...given, args });
    await stack.fails(/preflight failed/);
    await stack.exported();
    await host.sh("rm /fail-preflight");
    await stack.up();
    assert.ok(exists(host.root, STATE, "joined"));
    await stack.exported();
    for (const secret of [TOKEN_SECRET, host.clientKey.private.split("\n")[1]]) assertHidden(stack.transcript, secret);
  });

  it("stores and prints a token only as a secret, after a create that failed half-way too", async () => {
    const stack = await Stack.create(
      `exports.token = new BootstrapToken("nodes", { cluster: { kubeconfig: given.kubeconfig }, rotation: given.rotation }).token;`,
      { kubeconfig: plane.kubeconfig() },
    );
    plane.gateway.onRequest = (line) => (plane.gateway.isDown = /^POST .*secrets/.test(line));
    await stack.fails(/Could not create the Secret/);
    assert.doesNotMatch(await stack.exported(), /"token": "/);
    plane.gateway.reset();
    const tokens = new Set<string>();
    for (const rotation of ["1", "2"]) {
      await stack.set({ rotation }).up();
      await stack.exported();
      tokens.add(JSON.parse((await stack.start("stack", "output", "--json", "--show-secrets").result).stdout).token);
    }
    await stack.destroy();
    assert.equal(tokens.size, 2);
    for (const token of tokens) assertHidden(stack.transcript, token.slice(7));
  });
});
