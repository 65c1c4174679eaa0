// This machine's real ssh, against a server in this process. The lab has it meet a real sshd.
import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { parseConnection } from "../../core/rollout/connection";
import { connectOpenSsh } from "../../machines/ssh/openssh";
import type { Transport } from "../../machines/machine";
import { exists, read, scratch, TOP, write } from "../support/files";
import { must, start, until } from "../support/processes";
import { createOn } from "../support/provider";
import { agentWith } from "../support/ssh-agent";
import { newKey, SshHost } from "../support/ssh-host";
import { keygen, PASSPHRASE, SshFolder } from "../support/ssh-keys";

const knownHost = ({ port, key }: SshHost): string => `[127.0.0.1]:${port} ${key.public}\n`;

async function withEnv<T>(variables: Record<string, string>, work: () => Promise<T>): Promise<T> {
  const before = Object.keys(variables).map((name) => ({ name, value: process.env[name] }));
  Object.assign(process.env, variables);
  try {
    return await work();
  } finally {
    for (const { name, value } of before) {
      if (value === undefined) Reflect.deleteProperty(process.env, name);
      else process.env[name] = value;
    }
  }
}

describe("the system's ssh as a transport", () => {
  let host: SshHost, jump: SshHost, ssh: SshFolder;
  const configure = (...lines: string[]): SshFolder =>
    ssh.configure(
      ...lines,
      "Host jump",
      `Port ${jump.port}`,
      "Host *",
      `Port ${host.port}`,
      "HostName 127.0.0.1",
      "User ops",
    );
  const connection = (fields: object = {}): object => ({
    transport: "openssh",
    host: "edge",
    sshConfigFile: ssh.config,
    root: (host.root = scratch()),
    connectTimeoutSeconds: 10,
    ...fields,
  });
  const processes = async (): Promise<string[]> =>
    (await must("ps", ["-eww", "-o", "args="])).split("\n").filter((line) => line.includes(ssh.path));
  const allEnded = (): Promise<true> =>
    until("ssh to end", async () => (await processes()).length === 0 || undefined, 5);

  function open(): Promise<Transport> {
    const parsed = parseConnection(connection());
    assert.ok("transport" in parsed);
    return connectOpenSsh(parsed);
  }

  beforeEach(async () => {
    [host, jump] = [await new SshHost().listen(), await new SshHost().listen()];
    jump.clientKey = host.clientKey;
    ssh = new SshFolder(host.clientKey.private, knownHost(host) + knownHost(jump));
    configure();
  });

  it("leaves the address, port and user to the config, and keeps no host key", async () => {
    const { outs } = await createOn(connection());
    assert.deepEqual([read(host.root, "a"), host.logins, outs?.knownKeys], ["here", ["ops"], {}]);
  });

  it("uses sudo unless the user that logs in is root, or it is told otherwise", async () => {
    await createOn(connection());
    await createOn(connection({ host: "root@edge" }));
    await createOn(connection({ sudo: false }));
    configure("User root");
    await createOn(connection());
    await createOn(connection({ user: "admin" }));
    assert.deepEqual(host.logins, ["ops", "root", "ops", "root", "admin"]);
    assert.deepEqual(host.commands, ["sudo -n bash -s", "bash -s", "bash -s", "bash -s", "sudo -n bash -s"]);
  });

  it("puts port and agentSocketPath before the config's", async () => {
    host.clientKey = keygen();
    configure(`Port ${jump.port}`);
    await createOn(connection({ port: host.port, agentSocketPath: await agentWith([host.clientKey.private]) }));
    assert.deepEqual([host.logins, jump.connections], [["ops"], 0]);
  });

  it("finds a config under ~, and names none unless it is given one", async () => {
    await withEnv({ HOME: ssh.path }, () => createOn(connection({ sshConfigFile: "~/config" })));
    // A later -F would win over this one.
    const script = `#!/bin/sh\nexec ${await must("which", ["ssh"])} -F ${ssh.config} "$@"\n`;
    const PATH = `${scratch({ ssh: [script, 0o755] })}:${process.env.PATH}`;
    await withEnv({ PATH }, () => createOn(connection({ sshConfigFile: undefined })));
    assert.equal(host.logins.length, 2);
  });

  it("works with a config that is made for interactive use", async () => {
    configure(
      "RequestTTY force",
      "RemoteCommand tmux attach",
      "ForkAfterAuthentication yes",
      "StdinNull yes",
      `LocalForward 127.0.0.1:${jump.port} 127.0.0.1:${host.port}`,
      "ExitOnForwardFailure yes",
    );
    await createOn(connection({ dialErrorLimit: 1 }));
    assert.equal(read(host.root, "a"), "here");
    await allEnded();
  });

  it("works when the temporary folder's path is too long for a socket", async () => {
    const TMPDIR = join(scratch({ [`${"x".repeat(100)}/.keep`]: "" }), "x".repeat(100));
    await withEnv({ TMPDIR }, () => createOn(connection({ dialErrorLimit: 1 })));
  });

  it("tries again when connections are dropped, and gives up with ssh's cause", async () => {
    host.drops = 2;
    await createOn(connection());
    host.stop();
    await assert.rejects(
      createOn(connection({ connectTimeoutSeconds: 1 })),
      /edge cannot be reached \([23] attempts\): ssh: connect to host .* Connection refused\nIf the host is gone/,
    );
  });

  it("gives up on a ProxyCommand that hangs, and ends it", async () => {
    configure(`ProxyCommand sh -c 'trap "" HUP; sleep 30; true' ${ssh.path}`);
    await assert.rejects(createOn(connection({ perDialTimeout: 1, dialErrorLimit: 1 })), /timed out/);
    await allEnded();
  });

  const FATAL: Record<string, { arrange: () => unknown; says: RegExp }> = {
    "a wrong key, even with LogLevel QUIET": {
      arrange: () => [(host.clientKey = newKey()), configure("LogLevel QUIET")],
      says: /ops@127.0.0.1: Permission denied/,
    },
    "a jump host's refusal": {
      arrange: () => [(jump.clientKey = newKey()), configure("LogLevel QUIET", "Host edge", "ProxyJump jump")],
      says: /Permission denied/,
    },
    "an unknown host key": {
      arrange: () => write(ssh.path, { known_hosts: "" }),
      says: /Host key verification failed.\n.*accept-new/,
    },
    "no common key exchange": {
      arrange: () => (host.algorithms = { kex: ["diffie-hellman-group1-sha1"] }),
      says: /Unable to negotiate .* no matching key exchange/,
    },
    "a typo in the config": { arrange: () => configure("Prot 22"), says: /Bad configuration option: prot/ },
    "a missing config": { arrange: () => fs.rmSync(ssh.config), says: /Can't open user config file/ },
    "a missing ProxyCommand": { arrange: () => configure(`ProxyCommand ${ssh.path}/gone`), says: /Check ProxyCommand/ },
    "sudo refusing": { arrange: () => (host.env.SUDO_SAYS = "sudo: a password is required"), says: /sudo wants/ },
  };
  for (const [what, { arrange, says }] of Object.entries(FATAL)) {
    it(`fails at once on ${what}`, async () => {
      arrange();
      const error = await createOn(connection()).catch((caught) => caught);
      assert.match(error.message, says);
      assert.doesNotMatch(error.message, /cannot be reached/);
      assert.ok(host.connections + jump.connections <= 1 && error.id === undefined);
    });
  }

  it("says so when ssh is not installed", async () => {
    const PATH = scratch();
    for (const tool of ["bash", "rm"]) fs.symlinkSync(await must("which", [tool]), join(PATH, tool));
    await assert.rejects(
      withEnv({ PATH }, () => createOn(connection())),
      /needs ssh and bash on this machine's PATH/,
    );
  });

  it("never prompts, for the host or for a jump host", async () => {
    const key = keygen("-N", PASSPHRASE);
    host.clientKey = jump.clientKey = key;
    write(ssh.path, { key: [key.private, 0o600], ask: [`#!/bin/sh\ntouch "$0ed"; echo ${PASSPHRASE}\n`, 0o755] });
    for (const lines of [[], ["Host edge", "ProxyJump jump"]]) {
      configure(...lines);
      const asking = { SSH_ASKPASS: join(ssh.path, "ask"), SSH_ASKPASS_REQUIRE: "force" };
      await assert.rejects(
        withEnv(asking, () => createOn(connection())),
        /Permission denied[^]*ssh-add/,
      );
    }
    assert.ok(!exists(ssh.path, "asked"));
  });

  it("runs every script over one login, and has no exit code once that is lost", async () => {
    const transport = await open();
    assert.equal((await transport.run("exit 3")).exitCode, 3);
    const running = transport.run(`touch ${ssh.path}/started; sleep 1`);
    await until("the script", () => exists(ssh.path, "started"));
    host.cutConnections();
    assert.equal((await running).exitCode, undefined);
    assert.deepEqual([(await transport.run("true")).exitCode, host.connections], [undefined, 1]);
  });

  for (const ending of ["close", "SIGKILL"]) {
    it(`leaves no process or file after ${ending}, even with ControlPersist and a jump host`, async () => {
      configure("ControlMaster auto", `ControlPath ${ssh.path}/%n`, "ControlPersist 20", "Host edge", "ProxyJump jump");
      const program = `require("${TOP}/dist/machines/ssh/openssh").connectOpenSsh(JSON.parse(process.env.TO)).then((ssh) => {
        ssh.run("touch " + ssh.root + "/started; sleep 3");
        process.on("SIGUSR2", () => ssh.close());
      })`;
      const TMPDIR = scratch({}, ssh.path);
      const { child, result } = start(process.execPath, ["-e", program], {
        env: { ...process.env, TMPDIR, TO: JSON.stringify(connection()) },
      });
      await until("the script", () => exists(host.root, "started"), 10);
      assert.deepEqual([(await processes()).length >= 2, fs.readdirSync(TMPDIR).length], [true, 1]);
      child.kill(ending === "close" ? "SIGUSR2" : "SIGKILL");
      await allEnded();
      await result;
      assert.deepEqual(fs.readdirSync(TMPDIR), []);
    });
  }
});
