import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import { join } from "node:path";
import { atEnd } from "../support/cleanup";
import { exists, modeOf, read, scratch, snapshot, STATE, write } from "../support/files";
import { asFiles } from "../support/node";
import { must, start, until } from "../support/processes";
import { createOn } from "../support/provider";
import { contract, sample } from "../support/specs";
import { newKey } from "../support/ssh-host";
import { Stack, UP } from "../support/stack";
import { cloudInit, Guest, NO_CLOUD_INIT, overlay, service } from "./guest";
import { Host, PASSWORD } from "./hosts";

const PROGRAM = `
  const config = new NodeConfig("edge", given.spec);
  new FlexNode("edge-1", { config, connection: given.connection, ...given.args });`;

const APP = {
  "/etc/app/a.conf": ["host's", 0o640],
  "/etc/systemd/system/app.service": service("cat /etc/app/a.conf >>/started; echo >>/started"),
};
const version = (word: string) => ({
  distro: "ubuntu",
  files: asFiles({ "/etc/app/a.conf": word, "/opt/app/b.conf": word }),
});
const versionOn = ({ root }: Guest) =>
  [...new Set(["/etc/app/a.conf", "/opt/app/b.conf"].map((path) => read(root, path)))].join(" and ");
const idle = ({ root }: Guest) =>
  until("the applier to end", () => !exists(root, STATE, "journal") && !exists(root, STATE, "scratch"));

describe("a FlexNode on real OpenSSH and systemd", () => {
  after(Guest.stopAll);

  describe("as a sudo user, through a bastion", () => {
    let host: Host, stack: Stack;
    const args = { restart: ["app.service"], healthCheck: { command: "! grep bad /etc/app/a.conf" } };
    const starts = () => read(host.root, "started").trim().split("\n");

    before(async () => {
      host = await new Host(APP).enable("app").boot();
      // The host is its own bastion: the second hop, to its loopback, can be made in no other way.
      const proxy = { host: host.address, user: "ops", password: PASSWORD };
      stack = await Stack.create(PROGRAM, {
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
      await stack.set({ spec: version("bad") }).fails(/everything was restored/);
      assert.deepEqual([versionOn(host), starts().slice(-2)], ["v2", ["bad", "v2"]]);
      // The host's state is as before, so going back to the earlier config leaves it alone.
      assert.doesNotMatch(await stack.set({ spec: version("v2") }).preview(), /:Files/);
    });

    it("refuses a required service that the host lacks", async () => {
      await stack
        .set({ spec: { ...version("v3"), nspawn: sample.nspawn } })
        .fails(/ib_rdma_configure.service: a required unit that is missing/);
      assert.equal(versionOn(host), "v2");
    });

    it("starts kubelet for the custom provisioner, and leaves none behind after a rollback or a destroy", async () => {
      write(host.root, { "/opt/bin/kubelet": ["#!/bin/sh\nexec sleep infinity\n", 0o755] });
      const kubelet = async () => [
        (await host.run("systemctl is-active kubelet")).code === 0,
        await host.sh("find /etc/systemd/system -name 'kubelet*' | wc -l"),
      ];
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
    before(async () => (host = await new Host().boot()));

    it("works with tcsh and fish as the login shell", async () => {
      for (const shell of ["tcsh", "fish"]) {
        await host.sh(`chsh -s /usr/bin/${shell} ops; rm -f /a`);
        assert.ok((await createWith({})).outs.changed.includes("/a"));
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
        const { outs } = await createWith({ privateKey: undefined, agentSocketPath, hostKey });
        assert.ok(hostKey.startsWith(Object.values(outs.knownKeys)[0]));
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
    let host: Host, stack: Stack;
    let count = 0;
    // Each of these stops once at the call that /pause-at matches, until /paused is removed.
    const pausing = (tool: string) => [
      `#!/bin/bash\nif [[ -e /pause-at && "${tool} $*" == $(</pause-at) ]]; then /bin/mv /pause-at /paused; while [ -e /paused ]; do sleep 0.05; done; fi\nexec /usr/bin/${tool} "$@"\n`,
      0o755,
    ];
    const PHASES = {
      checking: "sha256sum *",
      staging: "chmod *",
      "opening the journal": "mv *scratch *journal",
      "between two renames": "mv -ft ./opt/app *",
      restarting: "systemctl restart *",
      "the health check": "true checking",
      committing: "mv *journal *scratch",
    };
    const args = (ending = "") => ({
      restart: ["app.service"],
      healthCheck: { command: `/usr/local/bin/true checking${ending}` },
    });

    async function pauseAt(pattern: string, changes = {}) {
      const [old, next] = [versionOn(host), `v${++count}`];
      write(host.root, { "/pause-at": pattern });
      const { child, result } = stack.set({ spec: version(next), args: args(), ...changes }).start(...UP);
      await until(pattern, () => exists(host.root, "paused"));
      return { old, next, child, result };
    }
    const resume = () => fs.rmSync(`${host.root}/paused`);
    const cutConnection = () => host.sh("pkill -KILL -f '^sshd: ops'");

    before(async () => {
      const tools = ["sha256sum", "chmod", "mv", "systemctl", "true"].map((tool) => [
        `/usr/local/bin/${tool}`,
        pausing(tool),
      ]);
      host = await new Host({ ...APP, ...Object.fromEntries(tools) }).enable("app").boot();
      stack = await Stack.create(PROGRAM, { spec: version("v0"), args: args(), connection: host.connection });
      await stack.up();
    });

    for (const [phase, pattern] of Object.entries(PHASES)) {
      it(`finishes alone when the connection is cut at ${phase}`, async () => {
        const { next, result } = await pauseAt(pattern);
        await cutConnection();
        assert.match((await result).output, /reply was lost/);
        resume();
        await host.sh(`flock ${STATE} /bin/true`);
        assert.equal(versionOn(host), next);
        await stack.up();
        assert.equal(versionOn(host), next);
      });
    }

    it("rolls back alone when the check fails after the connection is gone", async () => {
      const { old, result } = await pauseAt(PHASES["the health check"], { args: args("; false") });
      await cutConnection();
      await result;
      resume();
      await idle(host);
      assert.deepEqual([versionOn(host), read(host.root, "started").trim().split("\n").at(-1)], [old, old]);
    });

    it("converges by cancel and up --refresh after pulumi is killed", async () => {
      const { old, next, child } = await pauseAt(PHASES["between two renames"]);
      // Its plugins are in process groups of their own, and would outlive it.
      const plugins = (await must("ps", ["-o", "pid=", "--ppid", String(child.pid)])).split("\n").map(Number);
      for (const group of [child.pid!, ...plugins]) process.kill(-group, "SIGKILL");
      await once(child, "exit");
      resume();
      await idle(host);
      assert.equal(versionOn(host), next);
      await stack.must("cancel", "--yes");
      // Even when the change is withdrawn, so that state and program agree and only the host differs.
      await stack.set({ spec: version(old) }).up("--refresh");
      assert.equal(versionOn(host), old);
      await stack.assertNoChange();
    });

    for (const phase of ["between two renames", "the health check"]) {
      it(`is rolled back, before its services start, by a reboot at ${phase}`, async () => {
        const { old, next, result } = await pauseAt(PHASES[phase]);
        await host.stop();
        resume();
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

describe("nspawn ordering, with a real machine", () => {
  afterEach(Guest.stopAll);
  const RDMA = "/etc/systemd/system/ib_rdma_configure.service";
  const spec = { distro: "ubuntu", nspawn: sample.nspawn };
  const machines = (...names) =>
    Object.fromEntries(names.map((name) => [`/var/lib/machines/${name}`, overlay(NO_CLOUD_INIT)]));
  const show = (guest: Guest, unit: string, property: string) => guest.sh(`systemctl show -P ${property} ${unit}`);

  async function assertWaited(guest: Guest, machine: string) {
    const unit = `systemd-nspawn@${machine}`;
    assert.equal(await show(guest, unit, "ActiveState"), "active");
    const [finished, started] = [
      await show(guest, "ib_rdma_configure", "ExecMainExitTimestampMonotonic"),
      await show(guest, unit, "ExecMainStartTimestampMonotonic"),
    ];
    assert.ok(Number(finished) > 0 && Number(started) > Number(finished), `${started} is not after ${finished}`);
    assert.match(await show(guest, unit, "After"), /systemd-udev-settle.service/);
  }
  const bootWith = (command: string) =>
    new Guest({ ...cloudInit(spec), [RDMA]: service(command) }, machines("kube1"))
      .enable("ib_rdma_configure", "machines.target", "systemd-nspawn@kube1")
      .boot();

  it("starts kube1 only after a slow service, from the very first boot", async () =>
    assertWaited(await bootWith("sleep 4"), "kube1"));

  it("never starts kube1 when that service fails", async () => {
    assert.equal(
      await show(await bootWith("sleep 2; false"), "systemd-nspawn@kube1", "ExecMainStartTimestampMonotonic"),
      "0",
    );
  });

  it("over SSH restarts no machine, survives a repave, and goes when the list is emptied", async () => {
    const host = await new Host({ [RDMA]: service("sleep 3") }, machines("kube1", "kube2")).boot();
    await host.sh("systemctl start systemd-nspawn@kube1");
    const pid = await show(host, "systemd-nspawn@kube1", "MainPID");
    const stack = await Stack.create(PROGRAM, { spec, connection: host.connection });
    await stack.up();
    assert.equal(await show(host, "systemd-nspawn@kube1", "MainPID"), pid);

    await host.sh(
      "systemctl stop systemd-nspawn@kube1; rm -rf /etc/systemd/system/systemd-nspawn@kube?.service.d; systemctl daemon-reload; systemctl start systemd-nspawn@kube2",
    );
    await assertWaited(host, "kube2");

    await stack.set({ spec: { ...spec, nspawn: { additionalRequiredServices: [] } } }).up();
    assert.doesNotMatch(await show(host, "systemd-nspawn@kube2", "Requires,After"), /ib_rdma/);
    assert.deepEqual(
      [await show(host, "systemd-nspawn@kube2", "ActiveState"), await host.sh("find /usr/local/lib -name '*.d'")],
      ["active", ""],
    );
  });
});
