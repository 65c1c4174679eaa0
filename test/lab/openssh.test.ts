// The system's ssh against a real sshd, beside what plain `ssh` does with the same config.
import assert from "node:assert/strict";
import fs from "node:fs";
import { bootstrapManifests } from "../../core";
import { parseConnection } from "../../core/rollout/connection";
import { openHost } from "../../machines/host";
import { DirectStack } from "../support/direct-stack";
import { exists, ownerOf, read, STATE, write } from "../support/files";
import { must, run } from "../support/processes";
import { assertHidden, TOKEN_SECRET } from "../support/specs";
import { agentWith } from "../support/ssh-agent";
import { SshHost } from "../support/ssh-host";
import { certify, keygen, PASSPHRASE, pkcs8, SshFolder } from "../support/ssh-keys";
import { agentHost, PROGRAM } from "./agent-host";
import { createOn, PROGRAM as FILES_PROGRAM } from "./app-host";
import { ControlPlane } from "./control-plane";
import { Guest } from "./guest";
import { Host } from "./hosts";

const AUTHORIZED_KEYS = "/home/ops/.ssh/authorized_keys";

describe("the system's ssh and a real sshd", () => {
  let host: Host, ssh: SshFolder;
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
  async function connected<T>(work: (machine) => Promise<T>, to: object = connection()): Promise<T> {
    const machine = await openHost(parseConnection(to), {}, "apply");
    return work(machine).finally(() => machine.transport.close());
  }
  const plainSsh = (...args: string[]): ReturnType<typeof run> =>
    run("ssh", ["-F", ssh.config, "-o", "BatchMode=yes", ...args]);

  /** Plain ssh and we must both log in, or both fail. `says` is what both then say. */
  async function assertBoth(outcome: "log in" | "fail", says: RegExp = /^/): Promise<void> {
    const ours = await createOn(connection()).then(
      () => ({ outcome: ownerOf(host.root, "a") === "0:0" ? "log in" : "not as root", said: "" }),
      (error: Error) => ({ outcome: "fail", said: error.message }),
    );
    const plain = await plainSsh("edge", "true");
    assert.deepEqual([plain.code === 0 ? "log in" : "fail", ours.outcome], [outcome, outcome], ours.said);
    for (const said of [plain.stderr, ours.said]) assert.match(said, says);
    assert.doesNotMatch(ours.said, /cannot be reached/);
  }

  function trust(newHost: Host) {
    host = newHost;
    ssh = new SshFolder(host.clientKey.private, `${host.address} ${hostKey()}`);
    configure();
  }

  beforeEach(async () => {
    const tree = {
      "/etc/ssh/users.pub": authority.public,
      "/etc/ssh/sshd_config.d/lab.conf": "TrustedUserCAKeys /etc/ssh/users.pub\n",
    };
    trust(await new Host(tree).boot());
  });
  afterEach(Guest.stopAll);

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
    await createOn(connection());
    assert.ok(read(ssh.path, "known_hosts").includes(hostKey().split(" ")[1] ?? "none"));
  });

  it("fails at once, with either transport, when an agent offers too many keys", async () => {
    const socket = await agentWith([...Array.from({ length: 7 }, () => keygen().private), host.clientKey.private]);
    write(ssh.path, { key: [keygen().private, 0o600] });
    configure(`IdentityAgent ${socket}`);
    await assertBoth("fail", /Too many authentication failures/);
    await assert.rejects(
      createOn({ host: host.address, user: "ops", agentSocketPath: socket, connectTimeoutSeconds: 5 }),
      { message: /^error: \S+ hung up after too many failed logins/ },
    );
  });

  it("finds that it is locked out when it reconnects, though the user's ControlMaster still gets in", async () => {
    configure("ControlMaster auto", `ControlPath ${ssh.path}/master`, "ControlPersist 30");
    await must("ssh", ["-F", ssh.config, "-E", "/dev/null", "edge", "true"]);
    await connected(async (machine) => {
      fs.rmSync(host.root + AUTHORIZED_KEYS);
      assert.equal((await machine.transport.run("true")).exitCode, 0);
      assert.equal((await plainSsh("edge", "true")).code, 0);
      await assert.rejects(machine.reconnect(), /Permission denied/);
    }).finally(() => plainSsh("-O", "exit", "edge"));
  });

  it("joins and resets a host, which the builtin transport can also reach, with an encrypted PKCS#8 key", async () => {
    const plane = await ControlPlane.start();
    await plane.apply(...bootstrapManifests(plane.contract.bootstrapToken));
    const { host: flexHost, given, calls } = await agentHost(plane);
    trust(flexHost);
    const stack = await DirectStack.create(PROGRAM, { ...given, connection: connection() });
    await stack.up();
    assert.match(await plane.kubectl("get csr"), /system:bootstrap:abcdef .* Approved,Issued/);

    const key = pkcs8("ed25519");
    write(host.root, { [AUTHORIZED_KEYS]: `${host.clientKey.public}\n${key.public}\n` });
    const login = { user: "ops", privateKey: key.encrypted, privateKeyPassword: PASSPHRASE };
    await stack.set({ connection: { ...login, host: "127.0.0.1", proxy: { ...login, host: host.address } } }).up();
    assert.equal(await calls(), "preflight\nstart");
    assertHidden(stack.transcript, TOKEN_SECRET);

    await stack.set({ connection: connection() }).up();
    await stack.destroy();
    assert.deepEqual([await calls(), exists(host.root, STATE, "joined")], ["drain edge\nreset", false]);
    await plane.stop();
  });

  it("confirms a change that reboots the host", async () => {
    const spec = { distro: "ubuntu", files: [{ path: "/a", content: "rebooted", onChange: { reboot: true } }] };
    await (await DirectStack.create(FILES_PROGRAM, { spec, connection: connection() })).up();
    assert.deepEqual([host.reboots, read(host.root, "a"), exists(host.root, STATE, "journal")], [1, "rebooted", false]);
  });

  it("gives up on a host that has gone silent, whatever keepalive the config has", async () => {
    const frozen = await new SshHost().listen();
    const folder = new SshFolder(frozen.clientKey.private, `[127.0.0.1]:${frozen.port} ${frozen.key.public}\n`);
    folder.configure("HostName 127.0.0.1", `Port ${frozen.port}`, "ServerAliveInterval 600");
    await connected(
      async (machine) => {
        frozen.freeze();
        const start = Date.now();
        assert.equal((await machine.transport.run("true")).exitCode, undefined);
        assert.ok(Date.now() - start > 25_000, "a short silence is borne");
      },
      { ...connection(folder), root: frozen.root },
    );
  }).timeout(120_000);
});
