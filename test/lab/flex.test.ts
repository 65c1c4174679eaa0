import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { atEnd } from "../support/cleanup";
import { DirectStack } from "../support/direct-stack";
import { exists, modeOf, read, scratch, snapshot, STATE, write } from "../support/files";
import { must, start, until } from "../support/processes";
import { contract, sample } from "../support/specs";
import { newKey } from "../support/ssh-host";
import {
  APP,
  createOn,
  idle,
  pauseAt,
  pausingArgs,
  pausingHost,
  PHASES,
  PROGRAM,
  resume,
  version,
  versionOn,
} from "./app-host";
import { Guest } from "./guest";
import { Host, PASSWORD } from "./hosts";

describe("a FlexNode on real OpenSSH and systemd", () => {
  describe("as a sudo user, through a bastion", () => {
    let host: Host, stack: DirectStack;
    const args = { restart: ["app.service"], healthCheck: { command: "! grep bad /etc/app/a.conf" } };
    const starts = () => read(host.root, "started").trim().split("\n");

    afterEach(Guest.stopAll);
    beforeEach(async () => {
      host = await new Host(APP).enable("app").boot();
      // The host is its own bastion: the second hop, to its loopback, can be made in no other way.
      const proxy = { host: host.address, user: "ops", password: PASSWORD };
      stack = await DirectStack.create(PROGRAM, {
        spec: version("v1"),
        args,
        connection: { ...host.connection, host: "127.0.0.1", proxy },
      });
    });

    it("is created, left alone, updated and mended, restarting its unit only on a change", async () => {
      await stack.up();
      await stack.refresh();
      await stack.assertNoChange();
      await stack.set({ args: { ...args, healthCheck: { ...args.healthCheck, timeoutSeconds: 30 } } }).up();
      await stack.set({ spec: version("v2") }).up();
      fs.chmodSync(`${host.root}/opt/app/b.conf`, 0o666);
      await stack.refresh();
      await stack.up();
      assert.deepEqual(
        [versionOn(host), modeOf(host.root, "/opt/app/b.conf"), starts()],
        ["v2", 0o644, ["host's", "v1", "v2", "v2"]],
      );
    });

    it("rolls back after a failed health check, and restarts the same unit again", async () => {
      await stack.up();
      await stack.set({ spec: version("bad") }).fails(/everything was restored/);
      assert.deepEqual([versionOn(host), starts().slice(-2)], ["v1", ["bad", "v1"]]);
      // The host's state is as before, so going back to the earlier config leaves it alone.
      await stack.set({ spec: version("v1") }).assertNoChange();
    });

    it("refuses a required service that the host lacks", async () => {
      await stack.up();
      await stack
        .set({ spec: { ...version("v3"), nspawn: sample.nspawn } })
        .fails(/ib_rdma_configure.service: a required unit that is missing/);
      assert.equal(versionOn(host), "v1");
    });

    it("starts kubelet for the custom provisioner, and leaves none behind after a rollback or a destroy", async () => {
      write(host.root, { "/opt/bin/kubelet": ["#!/bin/sh\nexec sleep infinity\n", 0o755] });
      const kubelet = async () => [
        (await host.run("systemctl is-active kubelet")).code === 0,
        await host.sh("find /etc/systemd/system -name 'kubelet*' | wc -l"),
      ];
      await stack.up();
      const custom = { contract, provisioner: { kind: "custom" } };
      await stack.set({ spec: { ...version("bad"), ...custom } }).fails(/everything was restored/);
      assert.deepEqual(await kubelet(), [false, "0"]);
      await stack.set({ spec: { ...version("v2"), ...custom } }).up();
      assert.deepEqual(await kubelet(), [true, "3"]);
      await stack.destroy();
      assert.deepEqual(
        [await kubelet(), snapshot(`${host.root}/etc/app`), exists(host.root, "/opt/app")],
        [[false, "0"], { "/a.conf": "640 host's" }, false],
      );
      assert.deepEqual(await stack.resources(), []);
    });
  });

  describe("logging in", () => {
    let host: Host;
    const createWith = (changes) => createOn({ ...host.connection, ...changes });
    beforeEach(async () => (host = await new Host().boot()));
    afterEach(Guest.stopAll);

    it("works with tcsh and fish as the login shell", async () => {
      for (const shell of ["tcsh", "fish"]) {
        await host.sh(`chsh -s /usr/bin/${shell} ops; rm -f /a`);
        assert.ok((await createWith({})).changed.includes("/a"));
      }
    });

    it("works with an SSH agent, and with a pinned key of any type", async () => {
      const folder = scratch({ key: [host.clientKey.private, 0o600] });
      const agentSocketPath = join(folder, "socket");
      const { child } = start("ssh-agent", ["-D", "-a", agentSocketPath]);
      atEnd(() => child.kill());
      await until("the agent", () => exists(agentSocketPath));
      await must("ssh-add", [join(folder, "key")], { env: { ...process.env, SSH_AUTH_SOCK: agentSocketPath } });
      for (const type of ["ed25519", "ecdsa", "rsa"]) {
        const hostKey = read(host.root, `/etc/ssh/ssh_host_${type}_key.pub`);
        const pinned = await createWith({ privateKey: undefined, agentSocketPath, hostKey });
        assert.ok(hostKey.startsWith(pinned.hostKey));
      }
    });

    it("says which of the key, a password and a terminal is the trouble", async () => {
      await assert.rejects(createWith({ privateKey: newKey().private }), /rejected the key/);
      await host.sh("echo 'Defaults requiretty' >>/etc/sudoers.d/ops");
      await assert.rejects(createWith({}), /sudo wants a terminal/);
      await host.sh("echo 'ops ALL=(ALL) ALL' >/etc/sudoers.d/ops");
      await assert.rejects(createWith({}), /sudo wants a password/);
    });
  });

  describe("interrupted in the middle of an update", () => {
    let host: Host, stack: DirectStack;
    let count = 0;
    before(async () => {
      host = await pausingHost();
      stack = await DirectStack.create(PROGRAM, {
        spec: version("v0"),
        args: pausingArgs(),
        connection: host.connection,
      });
      await stack.up();
    });
    after(Guest.stopAll);

    async function updateUntil(pattern: string, changes = {}) {
      const [old, next] = [versionOn(host), `v${++count}`];
      stack.set({ spec: version(next), args: pausingArgs(), ...changes });
      const { started: result } = await pauseAt(host, pattern, () => stack.run("up"));
      return { old, next, result };
    }
    const cutConnection = () => host.sh("pkill -KILL -f '^sshd: ops'");

    for (const [phase, pattern] of Object.entries(PHASES)) {
      it(`finishes alone when the connection is cut at ${phase}`, async () => {
        const { next, result } = await updateUntil(pattern);
        await cutConnection();
        assert.match((await result).output, /reply was lost/);
        resume(host);
        await host.sh(`flock ${STATE} /bin/true`);
        assert.equal(versionOn(host), next);
        await stack.up();
        assert.equal(versionOn(host), next);
      });
    }

    it("rolls back alone when the check fails after the connection is gone", async () => {
      const { old, result } = await updateUntil(PHASES["the health check"], { args: pausingArgs("; false") });
      await cutConnection();
      await result;
      resume(host);
      await idle(host);
      assert.deepEqual([versionOn(host), read(host.root, "started").trim().split("\n").at(-1)], [old, old]);
    });

    for (const phase of ["between two renames", "the health check"]) {
      it(`is rolled back, before its services start, by a reboot at ${phase}`, async () => {
        const { old, next, result } = await updateUntil(PHASES[phase]);
        await host.stop();
        resume(host);
        fs.rmSync(`${host.root}/started`);
        await host.boot();
        assert.deepEqual([versionOn(host), [...new Set(read(host.root, "started").trim().split("\n"))]], [old, [old]]);
        assert.equal(await host.sh("find /etc/systemd -name 'aks-bootstrap*'"), "");
        assert.notEqual((await result).code, 0);
        await stack.up();
        assert.equal(versionOn(host), next);
      });
    }
  });
});
