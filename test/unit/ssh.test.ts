import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import dns from "node:dns";
import { join } from "node:path";
import { mock } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { applierInput } from "../../core/plan/invocation";
import { parseConnection } from "../../core/rollout/connection";
import { explainNoShell } from "../../machines/no-shell";
import { probeHost } from "../../machines/probe";
import { readPrivateKey } from "../../machines/ssh/private-key";
import { read, scratch } from "../support/files";
import { run } from "../support/processes";
import { createOn } from "../support/provider";
import { refusal } from "../support/specs";
import { certify, keygen, PASSPHRASE, pkcs8 } from "../support/ssh-keys";
import { newKey, SshHost } from "../support/ssh-host";

describe("the SSH transport", () => {
  let host: SshHost;
  beforeEach(async () => (host = await new SshHost().listen()));

  it("waits for an sshd that comes up late, and then drops connections", async () => {
    host.stop();
    host.drops = 2;
    await Promise.all([createOn(host.connection), sleep(600).then(() => host.listen())]);
    assert.deepEqual([read(host.root, "a"), host.connections], ["here", 3]);
  });

  it("gives up at dialErrorLimit", async () => {
    host.drops = Infinity;
    await assert.rejects(createOn({ ...host.connection, dialErrorLimit: 2 }), /cannot be reached \(2 attempts\)/);
  });

  for (const [what, change, message] of [
    ["a wrong key", () => ({ privateKey: newKey().private }), /rejected the key or password for the user ops/],
    ["a wrong password", () => ({ privateKey: undefined, password: "wrong-password" }), /rejected the key or password/],
    ["another host key", () => ({ hostKey: newKey().public }), /has changed from SHA256:.* to SHA256:/],
    [
      "sudo wanting a password",
      () => void (host.env.SUDO_SAYS = "sudo: a password is required"),
      /sudo wants a password/,
    ],
    [
      "sudo wanting a terminal",
      () => void (host.env.SUDO_SAYS = "sudo: sorry, you must have a tty to run sudo"),
      /sudo wants a terminal/,
    ],
    [
      "sudo-rs refusing",
      () => void (host.env.SUDO_SAYS = "sudo-rs: I'm sorry ops. I'm afraid I can't do that"),
      /^sudo refused to run bash as root: sudo-rs: I'm sorry ops/,
    ],
    [
      "a dead agent socket",
      () => ({ privateKey: undefined, agentSocketPath: join(scratch(), "gone") }),
      /:\d+: the SSH agent at \S+gone could not be used/,
    ],
    [
      "a wrong key beside a dead agent socket",
      () => ({ privateKey: newKey().private, agentSocketPath: join(scratch(), "gone") }),
      /rejected the key .*, and the SSH agent at/,
    ],
    [
      "no common key exchange",
      () => void (host.algorithms = { kex: ["diffie-hellman-group1-sha1"] }),
      /no algorithm in common .*no matching key exchange/,
    ],
    [
      "no common cipher",
      () => void (host.algorithms = { cipher: ["aes128-cbc"] }),
      /no algorithm in common .*no matching C->S cipher/,
    ],
  ]) {
    it(`fails at once on ${what}, leaving nothing for Pulumi to remember`, async () => {
      const error = await createOn({ ...host.connection, ...change() }).catch((caught) => caught);
      assert.match(error.message, message);
      assert.deepEqual([host.connections, error.id], [1, undefined]);
    });
  }

  it("points to the system's ssh when a name does not resolve", async () => {
    const failure = Object.assign(new Error("getaddrinfo ENOTFOUND edge"), { syscall: "getaddrinfo" });
    const lookup = mock.method(dns, "lookup", (_name: string, _options: unknown, done: (error: Error) => void) =>
      process.nextTick(done, failure),
    );
    await assert
      .rejects(
        createOn({ ...host.connection, host: "edge", dialErrorLimit: 2 }),
        /\(2 attempts\): its name does not resolve .*transport: "openssh"/,
      )
      .finally(() => lookup.mock.restore());
  });

  for (const type of ["rsa", "P-256", "P-384", "P-521", "ed25519"] as const) {
    it(`logs in with a PKCS#8 key of type ${type}: plain, encrypted, and with CRLF`, async () => {
      const key = pkcs8(type);
      host.clientKey = key;
      for (const form of [
        { privateKey: key.private },
        { privateKey: key.encrypted, privateKeyPassword: PASSPHRASE },
        { privateKey: `\n${key.encrypted}`.replaceAll("\n", "\r\n"), privateKeyPassword: PASSPHRASE },
      ])
        await createOn({ ...host.connection, ...form, root: scratch() });
      assert.equal(host.logins.length, 3);
    });
  }

  it("logs in with an encrypted key in OpenSSH's format", async () => {
    host.clientKey = keygen("-N", PASSPHRASE);
    await createOn({ ...host.connection, privateKeyPassword: PASSPHRASE });
  });

  const pem = { type: "pkcs8", format: "pem" } as const;
  const UNUSABLE: Record<string, () => { privateKey: string; privateKeyPassword?: string; says: RegExp }> = {
    "a path": () => ({ privateKey: "~/.ssh/id", says: /give the key's text, not its path/ }),
    "a public key": () => ({ privateKey: keygen().public, says: /is a public key/ }),
    "a public key in PEM": () => ({
      privateKey: generateKeyPairSync("ed25519").publicKey.export({ type: "spki", format: "pem" }).toString(),
      says: /is a public key/,
    }),
    "a certificate": () => ({ privateKey: certify(keygen(), keygen()), says: /certificate.*transport: "openssh"/ }),
    "a key with its certificate": () => {
      const key = keygen();
      return { privateKey: key.private + certify(keygen(), key), says: /certificate.*transport: "openssh"/ };
    },
    "half a key": () => ({ privateKey: keygen().private.slice(0, 200), says: /is damaged/ }),
    "of a type that SSH lacks": () => ({
      privateKey: generateKeyPairSync("ec", { namedCurve: "secp256k1" }).privateKey.export(pem).toString(),
      says: /Give an RSA, ECDSA or Ed25519 key/,
    }),
    "PKCS#8 with no passphrase": () => ({ privateKey: pkcs8("ed25519").encrypted, says: /give privateKeyPassword/ }),
    "PKCS#8 with a wrong passphrase": () => ({
      privateKey: pkcs8("ed25519").encrypted,
      privateKeyPassword: "another",
      says: /privateKeyPassword does not open/,
    }),
    "OpenSSH's with no passphrase": () => ({
      privateKey: keygen("-N", PASSPHRASE).private,
      says: /give privateKeyPassword/,
    }),
    "OpenSSH's with a wrong passphrase": () => ({
      privateKey: keygen("-N", PASSPHRASE).private,
      privateKeyPassword: "another",
      says: /privateKeyPassword does not open/,
    }),
  };
  for (const [what, make] of Object.entries(UNUSABLE)) {
    it(`says so, without connecting, when privateKey is ${what}`, async () => {
      const { says, ...key } = make();
      await assert.rejects(createOn({ ...host.connection, ...key }), says);
      assert.equal(host.connections, 0);
    });
  }

  it("needs no sudo for root", async () => {
    await createOn({ ...host.connection, user: "root" });
    assert.deepEqual(host.commands, ["bash -s"]);
  });
});

describe("a key for the join", () => {
  it("is as it was given if @pulumi/command can read it, so that an upgrade shows no change", () => {
    for (const key of [
      { privateKey: newKey().private, privateKeyPassword: undefined },
      { privateKey: keygen("-N", PASSPHRASE).private, privateKeyPassword: PASSPHRASE },
    ])
      assert.deepEqual(readPrivateKey(key.privateKey, key.privateKeyPassword), key);
  });

  it("is converted to the same text every time, since that is stored in state", () => {
    const { encrypted, private: plain } = pkcs8("ed25519");
    assert.deepEqual(readPrivateKey(encrypted, PASSPHRASE), readPrivateKey(plain, undefined));
  });

  it("loses a passphrase that it does not need", () => {
    const privateKey = newKey().private;
    assert.deepEqual(readPrivateKey(privateKey, PASSPHRASE), { privateKey, privateKeyPassword: undefined });
  });
});

describe("a connection", () => {
  it("is stored as before, unless it asks for the system's ssh", () => {
    for (const transport of [{}, { transport: "builtin" }, { transport: "Builtin" }])
      assert.deepEqual(parseConnection({ host: "a", proxy: { host: "b" }, ...transport }), {
        host: "a",
        port: 22,
        user: "root",
        proxy: { host: "b", port: 22, user: "root" },
      });
    assert.deepEqual(parseConnection({ host: "a", transport: "OpenSSH" }), { host: "a", transport: "openssh" });
  });

  const REFUSED: readonly { fields: object; says: RegExp }[] = [
    { fields: { privateKey: "x" }, says: /^privateKey: cannot be used with transport: "openssh"; .*IdentityFile/ },
    { fields: { privateKeyPassword: "x" }, says: /^privateKeyPassword: .*ssh-add/ },
    { fields: { password: "x" }, says: /^password: .*log in with a key/ },
    { fields: { hostKey: "ssh-ed25519 AAAA" }, says: /^hostKey: .*known_hosts/ },
    { fields: { proxy: { host: "b" } }, says: /^proxy: .*ProxyJump/ },
    { fields: { host: "-V" }, says: /^host: .*no leading -/ },
    { fields: { host: "a b" }, says: /^host: .*no spaces/ },
    { fields: { user: "-V" }, says: /^user: .*no leading -/ },
    { fields: { transport: "putty" }, says: /^transport: must be one of: builtin, openssh$/ },
    { fields: { transport: undefined, sshConfigFile: "config" }, says: /^sshConfigFile: needs transport: "openssh"$/ },
  ];
  for (const { fields, says } of REFUSED) {
    it(`refuses ${JSON.stringify(fields)}`, () =>
      assert.match(
        refusal(() => parseConnection({ host: "a", transport: "openssh", ...fields })),
        says,
      ));
  }
});

describe("a script that never started", () => {
  const SAID: Record<string, RegExp> = {
    "sudo-rs: interactive authentication is required": /^sudo wants a password/,
    "sudo: A terminal is required to authenticate": /^sudo wants a password/,
    "sudo-rs: Sorry, user ops may not run sudo on edge.": /^sudo refused/,
    "Sorry, user ops is not allowed to execute '/usr/bin/bash -s' as root on edge.": /^sudo refused/,
    "ops is not in the sudoers file.": /^sudo refused/,
    "sudo-rs: 'bash': command not found": /^the host needs bash/,
    "sh: 1: sudo: not found": /^the host needs bash, and sudo/,
  };
  for (const [stderr, says] of Object.entries(SAID)) {
    it(`is explained when a host says "${stderr}"`, async () => {
      const result = { exitCode: 1, stdout: "", stderr };
      const transport = { root: undefined, run: () => Promise.resolve(result), close: () => undefined };
      await assert.rejects(probeHost(transport), { message: says });
    });
  }

  it("is not one that was killed after a warning of sudo's", () =>
    assert.equal(explainNoShell(137, "sudo: unable to resolve host edge"), undefined));

  it("says what it needs under the bash 3.2 of macOS, or any other before 4.4", async () => {
    for (const version of ["3.2.57(1)-release", "4.3.48(1)-release"]) {
      const input = `BASH_VERSION='${version}'\n${applierInput("apply", scratch(), "")}`;
      const { code, stderr } = await run("bash", ["--norc", "-s"], { input });
      assert.deepEqual([code, stderr.includes(`needs bash 4.4 or later, but this is ${version}`)], [2, true]);
    }
  });
});
