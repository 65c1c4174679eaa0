// The system's ssh against a real sshd, beside what plain `ssh` does with the same config. All share one guest.
import assert from "node:assert/strict";
import fs from "node:fs";
import { EMPTY_PLAN, textFile } from "../../core/plan/plan";
import { resetAgent } from "../../machines/agent";
import { update } from "../../providers";
import { packPlan } from "../../providers/packed-plans";
import { withSession } from "../../providers/session";
import { readState } from "../../providers/state";
import type { State } from "../../providers/state";
import { exists, read, scratch, STATE, write } from "../support/files";
import { must, run } from "../support/processes";
import { createOn } from "../support/provider";
import { assertHidden, flex, TOKEN_SECRET } from "../support/specs";
import { agentWith } from "../support/ssh-agent";
import { SshHost } from "../support/ssh-host";
import { certify, keygen, PASSPHRASE, pkcs8, SshFolder } from "../support/ssh-keys";
import { Stack } from "../support/stack";
import { admit, kubectl, labCluster } from "./cluster";
import { Guest } from "./guest";
import { agentRelease, Host } from "./hosts";

const PROGRAM = `
  const config = new NodeConfig("edge", given.spec);
  new FlexNode("edge-1", { config, connection: given.connection, nodeName: "edge-1", agent: given.agent });`;

const AUTHORIZED_KEYS = "/home/ops/.ssh/authorized_keys";

describe("the system's ssh and a real sshd", () => {
  let cluster: ReturnType<typeof labCluster>, host: Host, ssh: SshFolder, state: State;
  let silence: Promise<{ exitCode: number | undefined; seconds: number }>;
  const authority = keygen();

  const hostKey = (): string => read(host.root, "/etc/ssh/ssh_host_ed25519_key.pub");
  const configure = (...lines: string[]): SshFolder =>
    ssh.configure(...lines, "Host *", `HostName ${host.address}`, "User ops");
  const connection = (folder: SshFolder = ssh): object => ({
    transport: "openssh",
    host: "edge",
    sshConfigFile: folder.config,
    connectTimeoutSeconds: 20,
  });
  const inSession = <T>(work: Parameters<typeof withSession<T>>[3], to: object = connection()): Promise<T> =>
    withSession("id", { ...state, connection: to }, "apply", work);
  const plainSsh = (...args: string[]): ReturnType<typeof run> =>
    run("ssh", ["-F", ssh.config, "-o", "BatchMode=yes", ...args]);

  /** Plain ssh and we must both log in, or both fail. `says` is what both then say. */
  async function assertBoth(outcome: "log in" | "fail", says: RegExp = /^/): Promise<void> {
    const ours = await inSession(({ machine }) => machine.transport.run("id -un")).then(
      ({ stdout }) => ({ outcome: stdout.endsWith("root\n") ? "log in" : stdout, said: "" }),
      (error: Error) => ({ outcome: "fail", said: error.message }),
    );
    const plain = await plainSsh("edge", "true");
    assert.deepEqual([plain.code === 0 ? "log in" : "fail", ours.outcome], [outcome, outcome], ours.said);
    for (const said of [plain.stderr, ours.said]) assert.match(said, says);
    assert.doesNotMatch(ours.said, /cannot be reached/);
  }

  /** This takes over half a minute of waiting, so it runs beside the other tests. */
  function meetSilence(frozen: SshHost): typeof silence {
    const folder = new SshFolder(frozen.clientKey.private, `[127.0.0.1]:${frozen.port} ${frozen.key.public}\n`);
    folder.configure("HostName 127.0.0.1", `Port ${frozen.port}`, "ServerAliveInterval 600");
    const to = { ...connection(folder), root: frozen.root };
    return inSession(async ({ machine }) => {
      frozen.freeze();
      const start = Date.now();
      const { exitCode } = await machine.transport.run("true");
      return { exitCode, seconds: (Date.now() - start) / 1000 };
    }, to);
  }

  before(async () => {
    state = readState((await createOn({ root: scratch() })).outs);
    silence = meetSilence(await new SshHost().listen());
    cluster = labCluster();
    const tree = {
      "/etc/ssh/users.pub": authority.public,
      "/etc/ssh/sshd_config.d/lab.conf": "TrustedUserCAKeys /etc/ssh/users.pub\n",
    };
    host = await cluster.guest(tree, Host).boot();
  });
  beforeEach(() => {
    host.authorise();
    ssh = new SshFolder(host.clientKey.private, `${host.address} ${hostKey()}`);
    configure();
  });
  after(Guest.stopAll);

  it("logs in with a certificate, and not with its key alone", async () => {
    const key = keygen();
    write(ssh.path, { key: [key.private, 0o600] });
    await assertBoth("fail", /Permission denied/);
    write(ssh.path, { "key-cert.pub": certify(authority, key) });
    await assertBoth("log in");
    await assert.rejects(createOn({ ...host.connection, privateKey: key.private }), /rejected .*transport: "openssh"/);
  });

  it("follows a ProxyJump", async () => {
    // The host is its own jump host: its loopback can be reached in no other way.
    write(ssh.path, { known_hosts: `${host.address},127.0.0.1 ${hostKey()}` });
    configure("Host edge", "HostName 127.0.0.1", "ProxyJump jump");
    await assertBoth("log in");
    write(host.root, { [AUTHORIZED_KEYS]: `no-port-forwarding ${host.clientKey.public}` });
    await assertBoth("fail", /administratively prohibited/);
  });

  it("is what the builtin transport points to when a bastion cannot resolve a name", () =>
    assert.rejects(
      createOn({ ...host.connection, host: "edge.invalid", proxy: host.connection, dialErrorLimit: 1 }),
      /does not resolve .*transport: "openssh"/,
    ));

  it("stops at a changed known_hosts entry, and at a missing one unless the config accepts new hosts", async () => {
    const changed = `${host.address} ${keygen().public}`;
    write(ssh.path, { known_hosts: changed });
    configure("StrictHostKeyChecking accept-new");
    await assertBoth("fail", /REMOTE HOST IDENTIFICATION HAS CHANGED[^]*Offending ED25519 key in \S+known_hosts:1/);
    assert.equal(read(ssh.path, "known_hosts"), changed);

    write(ssh.path, { known_hosts: "" });
    configure();
    await assertBoth("fail", /Host key verification failed/);
    configure("StrictHostKeyChecking accept-new");
    await inSession(() => Promise.resolve());
    assert.ok(read(ssh.path, "known_hosts").includes(hostKey().split(" ")[1] ?? "none"));
  });

  it("fails at once, with either transport, when an agent offers too many keys", async () => {
    const socket = await agentWith([...Array.from({ length: 7 }, () => keygen().private), host.clientKey.private]);
    write(ssh.path, { key: [keygen().private, 0o600] });
    configure(`IdentityAgent ${socket}`);
    await assertBoth("fail", /Too many authentication failures/);
    await assert.rejects(
      createOn({ host: host.address, user: "ops", agentSocketPath: socket, connectTimeoutSeconds: 5 }),
      { message: /^\S+ hung up after too many failed logins/ },
    );
  });

  it("finds that it is locked out when it reconnects, though the user's ControlMaster still gets in", async () => {
    configure("ControlMaster auto", `ControlPath ${ssh.path}/master`, "ControlPersist 30");
    await must("ssh", ["-F", ssh.config, "-E", "/dev/null", "edge", "true"]);
    await inSession(async ({ machine }) => {
      fs.rmSync(host.root + AUTHORIZED_KEYS);
      assert.equal((await machine.transport.run("true")).exitCode, 0);
      assert.equal((await plainSsh("edge", "true")).code, 0);
      await assert.rejects(machine.reconnect(), /Permission denied/);
    }).finally(() => plainSsh("-O", "exit", "edge"));
  });

  it("joins and resets a host, which @pulumi/command can also reach with an encrypted PKCS#8 key", async () => {
    await admit(host);
    const contract = { ...cluster.contract, kubeletFlags: { "node-ip": "127.0.0.1" } };
    const stack = await Stack.create(PROGRAM, {
      spec: { distro: "ubuntu", contract, provisioner: flex },
      connection: connection(),
      agent: await agentRelease(host),
    });
    assert.doesNotMatch(await stack.up(), /command:remote/);
    assert.match(await kubectl(host, "get csr"), /system:bootstrap:abcdef .* Approved,Issued/);

    const key = pkcs8("ed25519");
    write(host.root, { [AUTHORIZED_KEYS]: `${host.clientKey.public}\n${key.public}\n` });
    const login = { user: "ops", privateKey: key.encrypted, privateKeyPassword: PASSPHRASE };
    stack.set({ connection: { ...login, host: "127.0.0.1", proxy: { ...login, host: host.address } } });
    assert.match(await stack.up(), /\+ command:remote:Command/);
    assert.deepEqual(read(host.root, "agent-calls").match(/^\w+/gm), ["preflight", "start"]);
    assertHidden(stack.transcript, TOKEN_SECRET);

    await inSession(({ machine }) => resetAgent(machine.transport));
    assert.ok(!exists(host.root, STATE, "joined"));
  });

  it("confirms a change that reboots the host", async () => {
    const { id, outs } = await createOn(connection());
    const actions = [{ kind: "reboot", subject: "reboot" } as const];
    const plan = packPlan({ ...EMPTY_PLAN, files: [textFile("/a", "0644", "rebooted")], actions });
    await update(id, outs, { ...outs, plan, confirmTimeoutSeconds: 60 });
    assert.deepEqual([host.reboots, read(host.root, "a"), exists(host.root, STATE, "journal")], [1, "rebooted", false]);
  });

  it("gives up on a host that has gone silent, whatever keepalive the config has", async () => {
    const { exitCode, seconds } = await silence;
    assert.ok(exitCode === undefined && seconds > 25 && seconds < 60, `${exitCode} after ${seconds} seconds`);
  }).timeout(60_000);
});
