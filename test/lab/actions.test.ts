// The actions of the folders that we know, and actions that fail, on real systemd.
import assert from "node:assert/strict";
import fs from "node:fs";
import { selfSigned } from "../support/certificates";
import { exists, read, STATE, write } from "../support/files";
import { asFiles, checkedBy, ownedBy, streamOf } from "../support/node";
import { compile } from "../../core/compile/compile";
import { actionsOnLeaving } from "../../core/plan/actions";
import { describeFailure } from "../../core/preview/report";
import { apply as applyPlan } from "../../machines/applier";
import { until } from "../support/processes";
import { assertHidden } from "../support/specs";
import { applyOn, stateOf } from "./applier";
import { Guest, NO_CLOUD_INIT, service } from "./guest";

describe("a change's actions", () => {
  let guest: Guest;
  let earlier = [];

  /** As the provider does, it adds the actions of the files that leave. */
  async function apply(spec, more = {}) {
    const { plan } = compile({ distro: "ubuntu", ...spec });
    const actions = [...plan.actions, ...actionsOnLeaving(earlier, plan.files)];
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

  it("give a sysctl its live value back, whatever the host's files say, even one that another limits", async () => {
    write(guest.root, { "/etc/sysctl.d/10-hosts.conf": "net.ipv4.ip_forward = 0\n" });
    await guest.sh("echo 1 >/proc/sys/net/ipv4/ip_forward");
    const observe = () =>
      Promise.all(
        ["ip_forward", "ip_local_port_range", "ip_unprivileged_port_start"].map((key) => sysctl(`ipv4/${key}`)),
      );
    const found = await observe();
    for (const [start, range] of [
      [35000, "40000 50000"],
      [80, "500 60000"],
    ]) {
      const sysctls = {
        "net.ipv4.ip_forward": 0,
        "net.ipv4.ip_local_port_range": range,
        "net.ipv4.ip_unprivileged_port_start": start,
      };
      assert.deepEqual(
        [(await apply({ sysctls })).code, await observe()],
        [0, ["0", range.replace(" ", "\t"), String(start)]],
      );
      const { code, warnings } = await apply({ sysctls: { "net.core.somaxconn": 100 } });
      assert.deepEqual([code, warnings, await observe()], [0, [], found]);
    }
  });

  it("undo a change that breaks a running unit, mend one that is stuck, and restart a template's instances", async () => {
    const unit = (command, more = "") => ({ name: "a.service", enabled: true, content: service(command, more) });
    await apply({ units: [unit("exec sleep infinity")] });
    for (const more of ["", "Restart=always\nRestartSec=5"]) {
      assert.deepEqual(
        [(await apply({ units: [unit("exit 1", more)] })).code, await stateOf(guest, "a.service")],
        [3, ["enabled active"]],
      );
    }
    await apply({ units: [{ ...unit("exec sleep infinity", "Type=notify"), onChange: {} }] });
    await guest.sh("systemctl stop a; systemctl --no-block start a");
    assert.deepEqual(
      [(await apply({ units: [unit("exec sleep infinity")] })).code, await stateOf(guest, "a.service")],
      [0, ["enabled active"]],
    );

    for (const word of ["old", "new"]) {
      await apply({
        units: [
          { name: "w@.service", content: service(`echo ${word} >/ran`) },
          { name: "w@a.service", enabled: true },
        ],
      });
      assert.equal(read(guest.root, "ran"), `${word}\n`);
    }
  });

  it("disable a unit with its alias, for as long as the spec says so", async () => {
    write(guest.root, { "/lib/systemd/system/a.service": `${service("true")}Alias=b.service\n` });
    await guest.sh("systemctl enable --now a");
    for (let run = 0; run < 2; run++) {
      await apply({ units: [{ name: "a.service", enabled: false }] });
      assert.deepEqual(await stateOf(guest, "a.service"), ["disabled inactive"]);
    }
    await apply({});
    assert.deepEqual(await stateOf(guest, "a.service", "b.service"), ["enabled active", "alias active"]);
  });

  it("give a unit back as it was found, even for a resource that took it over", async () => {
    write(guest.root, { "/lib/systemd/system/a.service": service("true") });
    for (const id of ["first", "second"])
      await apply({ units: [{ name: "a.service", enabled: true }] }, ownedBy(id, { name: "edge" }));
    await apply({}, ownedBy("second", { isLeaving: true }));
    assert.deepEqual(await stateOf(guest, "a.service"), ["disabled inactive"]);
  });

  it("are undone by the next boot when the power fails, units and scripts alike, and log no script's output", async () => {
    const names = ["disabled.service", "masked.service", "enabled.service"];
    write(guest.root, Object.fromEntries(names.map((name) => [`/lib/systemd/system/${name}`, service("true")])));
    await guest.sh("systemctl enable --now disabled masked; echo the-old-secret >/etc/a");
    const found = await stateOf(guest, ...names);
    const { plan } = compile({
      distro: "ubuntu",
      files: [{ path: "/etc/a", content: "new", onChange: { run: "cat /etc/a | tee /ran; grep new /etc/a" } }],
      units: [
        { name: names[0], enabled: false },
        { name: names[1], masked: true },
        { name: names[2], enabled: true },
      ],
    });
    const transport = {
      root: undefined,
      run: async (script) => ({ ...(await guest.run(script)), exitCode: undefined }),
      close() {},
    };
    const cut = applyPlan(transport, { ...plan, ...ownedBy("me"), ...checkedBy("touch /checking; sleep 60") }).catch(
      () => undefined,
    );
    await until("the health check", () => exists(guest.root, "checking"));
    await guest.reboot();
    await cut;
    assert.deepEqual(
      [await stateOf(guest, ...names), read(guest.root, "ran"), read(guest.root, STATE, "script-output")],
      [found, "the-old-secret\n", "the-old-secret\n"],
    );
    assertHidden(await guest.sh("journalctl"), "the-old-secret");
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
      { name: "a.service", content: service("exec sleep infinity", "Type=simple") },
      { name: "a.socket", enabled: true, content: `[Socket]\nListenStream=127.0.0.1:${port}${install}` },
      { name: "a.path", enabled: true, content: `[Path]\nPathExists=/never${install}` },
      { name: "srv.mount", enabled: true, content: `[Mount]\nWhat=tmpfs\nWhere=/srv\nType=tmpfs${install}` },
    ];
    const states = () => stateOf(guest, "a.socket", "a.path", "srv.mount");
    for (const port of [7001, 7002]) {
      const { code, output } = await apply({ units: unitsOn(port) });
      assert.deepEqual([code, new Set(await states())], [0, new Set(["enabled active"])], output);
      assert.deepEqual((await guest.sh("ss -ltnH")).match(/:700\d/g), [`:${port}`]);
      // The next restart of the socket finds its service running.
      await guest.sh("systemctl start a.service");
    }
    assert.deepEqual([(await apply({})).code, new Set(await states())], [0, new Set(["inactive"])]);
  });
});
