// The actions of the folders that we know, and actions that fail, on real systemd.
import assert from "node:assert/strict";
import fs from "node:fs";
import { selfSigned } from "../support/certificates";
import { exists, read, write } from "../support/files";
import { asFiles, checkedBy, ownedBy, streamOf } from "../support/node";
import { compile } from "../../core/compile/compile";
import { actionsOnLeaving } from "../../core/plan/actions";
import { describeFailure } from "../../core/preview/report";
import { applyOn, stateOf } from "./applier";
import { Guest, NO_CLOUD_INIT, service } from "./guest";

describe("a change's actions", () => {
  let guest: Guest;
  let earlier = [];

  /** As the provider does, it adds the actions of the files that leave. */
  async function apply(spec, more = {}) {
    const { plan } = compile({ distro: "ubuntu", ...spec });
    const actions = [...plan.actions, ...actionsOnLeaving(earlier, plan)];
    const result = await applyOn(guest, streamOf(spec, { ...ownedBy("me"), actions, ...more }));
    if (result.code === 0) earlier = plan.actions;
    return {
      ...result,
      warnings: result.lines
        .filter(({ action }) => action === "warning")
        .map(({ subject, reason }) => `${subject}: ${reason}`),
    };
  }
  const sysctl = (path: string) => guest.sh(`cat /proc/sys/net/${path}`);

  beforeEach(async () => {
    guest = new Guest(NO_CLOUD_INIT).withNetworkSysctls();
    // No guest may load a module or send udev's events, so these two only say what they were asked.
    for (const tool of ["/usr/sbin/modprobe", "/usr/bin/udevadm"]) {
      fs.rmSync(guest.root + tool, { force: true });
      write(guest.root, { [tool]: [`#!/bin/bash\necho "\${0##*/} $*" >>/asked\n[[ $1 != missing ]]\n`, 0o755] });
    }
    await guest.boot();
    write(guest.root, { asked: "" });
    earlier = [];
  });
  afterEach(Guest.stopAll);

  it("put a plain file of each known folder into effect at once", async () => {
    const { cert } = selfSigned();
    await guest.sh(
      `mkdir -p /run/udev; python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind("/run/udev/control")'; echo 77 >/proc/sys/net/ipv4/ip_default_ttl`,
    );
    write(guest.root, {
      "/etc/sysctl.d/10-hosts.conf": "net.ipv4.ip_default_ttl = 5\n",
      "/etc/sysctl.d/99-wins.conf": "net.ipv4.tcp_syn_retries = 4\n",
    });
    const files = asFiles({
      "/etc/sysctl.d/90-a.conf":
        "# a comment\n\nnet/core/somaxconn=1111\n-net.ipv4.tcp_syn_retries = 3\nnet.ipv4.conf.*.log_martians = 1",
      "/etc/modules-load.d/a.conf": "; a comment\nnot_in_any_kernel",
      "/etc/tmpfiles.d/a.conf": "d /run/made 0750 root root\n",
      "/etc/udev/rules.d/90-a.rules": "",
      "/usr/local/share/ca-certificates/a.crt": cert,
    });
    const { code, warnings, output } = await apply({ files });
    assert.deepEqual([code, warnings], [0, []], output);
    assert.deepEqual(
      await Promise.all(
        ["core/somaxconn", "ipv4/tcp_syn_retries", "ipv4/conf/eth0/log_martians", "ipv4/ip_default_ttl"].map(sysctl),
      ),
      ["1111", "4", "1", "77"],
    );
    assert.equal(await guest.sh("stat -c %a /run/made"), "750");
    assert.equal(
      read(guest.root, "asked"),
      "modprobe not_in_any_kernel\nudevadm control --reload\nudevadm trigger --action=change\n",
    );
    assert.ok(read(guest.root, "/etc/ssl/certs/ca-certificates.crt").includes(cert));

    assert.deepEqual((await apply({})).warnings, [
      "not_in_any_kernel: this kernel module stays loaded until the next boot",
    ]);
    assert.deepEqual(
      [
        await sysctl("ipv4/conf/eth0/log_martians"),
        read(guest.root, "/etc/ssl/certs/ca-certificates.crt").includes(cert),
      ],
      ["0", false],
    );
  });

  it("only warn for a plain file that cannot take effect, and undo the change for a field", async () => {
    const before = await sysctl("core/somaxconn");
    for (const spec of [
      { sysctls: { "net.core.somaxconn": 5, "net.core.missing": 1 } },
      { sysctls: { "net.core.somaxconn": "many" } },
      { kernelModules: ["missing"] },
    ]) {
      const { code, output } = await apply(spec);
      assert.deepEqual([code, await sysctl("core/somaxconn")], [3, before], output);
    }
    const { code, warnings } = await apply({ files: asFiles({ "/etc/sysctl.d/a.conf": "net.core.missing = 1\n" }) });
    assert.deepEqual([code, warnings], [0, ["apply sysctls: exit code 1"]]);
  });

  it("put a changed sysctl back in a rollback, and say that a module stays", async () => {
    await apply({ sysctls: { "net.core.somaxconn": 100 } });
    const range = await sysctl("ipv4/ip_local_port_range");
    const sysctls = { "net.core.somaxconn": 200, "net.ipv4.ip_local_port_range": "2000 3000" };
    const { code, warnings, scriptOutput } = await apply(
      { sysctls, kernelModules: ["not_in_any_kernel"] },
      checkedBy("cat /proc/sys/net/{core/somaxconn,ipv4/ip_local_port_range}; false"),
    );
    assert.deepEqual(
      [code, scriptOutput, await sysctl("core/somaxconn"), await sysctl("ipv4/ip_local_port_range")],
      [3, "200\n2000\t3000\n", "100", range],
    );
    assert.deepEqual(warnings, ["not_in_any_kernel: this kernel module stays loaded until the next boot"]);
  });

  it("trust a CA on a distro that we do not know, or fail", async () => {
    const { cert } = selfSigned();
    assert.equal((await apply({ distro: "other", trustedCas: [cert] })).code, 0);
    assert.ok(read(guest.root, "/etc/ssl/certs/ca-certificates.crt").includes(cert));
    write(guest.root, { "/usr/sbin/update-ca-certificates": ["#!/bin/sh\n", 0o755] });
    assert.match(
      (await apply({ distro: "other", trustedCas: [selfSigned().cert] })).output,
      /The trust store did not take[^]*#exit\t3/,
    );
  });

  it("undo the change when a script fails at any line, or a unit that is to run does not", async () => {
    const script = await apply({
      files: [{ path: "/a", content: "", onChange: { run: "echo it broke\nfalse\ntouch /went-on" } }],
    });
    assert.deepEqual(
      [script.code, script.scriptOutput, exists(guest.root, "went-on"), exists(guest.root, "a")],
      [3, "it broke\n", false, false],
    );
    assert.match(
      describeFailure({ ...script, exitCode: script.code }),
      /restored, except that a script failed when it ran again/,
    );
    const unit = await apply({
      units: [{ name: "bad.service", enabled: true, content: service("exit 1", "Type=simple") }],
    });
    assert.deepEqual([unit.code, await stateOf(guest, "bad.service")], [3, ["inactive"]]);
  });

  it("start, restart and give back a socket, a path and a mount", async () => {
    const install = "\n[Install]\nWantedBy=multi-user.target\n";
    const unitsOn = (port) => [
      { name: "a.service", content: service("true") },
      { name: "a.socket", enabled: true, content: `[Socket]\nListenStream=127.0.0.1:${port}${install}` },
      { name: "a.path", enabled: true, content: `[Path]\nPathExists=/never${install}` },
      { name: "srv.mount", enabled: true, content: `[Mount]\nWhat=tmpfs\nWhere=/srv\nType=tmpfs${install}` },
    ];
    const states = () => stateOf(guest, "a.socket", "a.path", "srv.mount");
    for (const port of [7001, 7002]) {
      const { code, output } = await apply({ units: unitsOn(port) });
      assert.deepEqual([code, new Set(await states())], [0, new Set(["enabled active"])], output);
      assert.deepEqual((await guest.sh("ss -ltnH")).match(/:700\d/g), [`:${port}`]);
    }
    assert.deepEqual([(await apply({})).code, new Set(await states())], [0, new Set(["inactive"])]);
  });
});
