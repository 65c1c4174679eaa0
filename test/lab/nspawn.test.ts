import assert from "node:assert/strict";
import { DirectStack } from "../support/direct-stack";
import { sample } from "../support/specs";
import { PROGRAM } from "./app-host";
import { cloudInit, Guest, NO_CLOUD_INIT, overlay, service } from "./guest";
import { Host } from "./hosts";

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
    const stack = await DirectStack.create(PROGRAM, { spec, connection: host.connection });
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
