// A whole node's spec has its effect: at a first boot, and over SSH.
import assert from "node:assert/strict";
import { join } from "node:path";
import { loadSpec } from "../../core";
import { KUBELET_FIELDS } from "../../core/spec/kubelet-fields";
import { DirectStack } from "../support/direct-stack";
import { FIXTURES, read, scratch, STATE, write } from "../support/files";
import { OS_RELEASE } from "../support/node";
import { until } from "../support/processes";
import { contract, sample } from "../support/specs";
import { staticHost } from "../support/static-host";
import { stateOf, UNITS } from "./applier";
import { admit, labCluster, runDeployment, whenReady } from "./cluster";
import { cloudInit, Guest, NO_CLOUD_INIT, service } from "./guest";
import { Host } from "./hosts";
import { ignite } from "./ignition";
import { registry } from "./registry";

const WHOLE_NODE = loadSpec(join(FIXTURES, "whole-node.yaml"));
const PROGRAM = `exports.skipped = new FlexNode("edge-1", { config: new NodeConfig("edge", given.spec), connection: given.connection, ...given.args }).skipped;`;

/** Stand-ins for the other distros' tools, which join the certificates of their own folders into the bundle. */
const bundler = (files: string) => [
  `#!/bin/bash\nshopt -s nullglob\ncat /dev/null ${files} >/etc/ssl/certs/ca-certificates.crt\n`,
  0o755,
];
const TRUST_TOOLS = {
  flatcar: { "/usr/sbin/update-ca-certificates": bundler("/etc/ssl/certs/*.pem") },
  acl: { "/usr/bin/update-ca-trust": bundler("/etc/pki/ca-trust/source/anchors/*") },
};

/** Gives the spec the CA of a server that nothing else trusts, and returns a way to see what is in effect. */
async function prepare(guest: Guest, more = {}) {
  const server = await staticHost(scratch({ page: "trusted" }), guest.hostAddress);
  const observe = async () => ({
    sysctl: await guest.sh("cat /proc/sys/net/core/somaxconn"),
    units: await stateOf(guest, "prune.timer", "apt-daily.timer"),
    page: (await guest.run(`curl -s ${server.url}/page`)).stdout,
    owner: (await guest.run("stat -c '%U:%G %a' /etc/app/app.conf")).stdout.trim(),
  });
  return {
    spec: { ...WHOLE_NODE, trustedCas: [...WHOLE_NODE.trustedCas!, server.cert], ...more },
    observe,
    url: server.url,
  };
}
const IN_EFFECT = {
  sysctl: "1234",
  units: ["enabled active", "masked inactive"],
  page: "trusted",
  owner: "daemon:daemon 640",
};

describe("a whole node", () => {
  afterEach(Guest.stopAll);

  it("is in effect on its first boot under cloud-init, before kubelet and the user's own cloud-config, and after a reboot", async () => {
    const guest = new Guest({ [`${UNITS}/late.service`]: service("touch /run/late") }).withNetworkSysctls();
    const { spec, observe, url } = await prepare(guest, { contract });
    const sees = `echo $(cat /proc/sys/net/core/somaxconn /run/on-change; curl -s ${url}/page)`;
    // A script that waited for this unit would hang the boot.
    const files = [
      ...spec.files,
      { path: "/a", content: "", onChange: { run: "systemctl restart late", restart: ["ssh.service"] } },
    ];
    const cloudConfig = `${spec.cloudConfig}  - ${sees} é >/run/cloud-config-saw\n`;
    write(guest.root, {
      ...cloudInit({ ...spec, files, cloudConfig }),
      "/opt/bin/kubelet": [`#!/bin/sh\n${sees} >/run/kubelet-saw\nexec sleep infinity\n`, 0o755],
    });
    await guest.boot();
    assert.deepEqual(await observe(), IN_EFFECT, read(guest.root, STATE, "status"));
    await until("kubelet", async () => (await guest.run("test -s /run/kubelet-saw")).code === 0);
    assert.deepEqual((await guest.sh("cd /run; cat late mine kubelet-saw cloud-config-saw")).split("\n"), [
      "mine",
      "1234 changed trusted",
      "1234 changed trusted é",
    ]);
    assert.match(read(guest.root, STATE, "status"), /^warning\tregistries\tnot in effect until/m);
    await guest.reboot();
    assert.deepEqual(await observe(), IN_EFFECT);
  });

  for (const [distro, tools] of Object.entries(TRUST_TOOLS)) {
    it(`is in effect on its first boot under Ignition, before the user's own units: ${distro}`, async () => {
      const guest = new Guest({
        ...NO_CLOUD_INIT,
        ...tools,
        "/etc/os-release": OS_RELEASE[distro],
      }).withNetworkSysctls();
      const ignition = {
        ignition: { version: "3.3.0" },
        storage: {
          links: [{ path: `${UNITS}/multi-user.target.wants/mine.service`, target: `${UNITS}/mine.service` }],
        },
        systemd: {
          units: [{ name: "mine.service", contents: service("cat /run/on-change /etc/app/app.conf >/run/mine") }],
        },
      };
      const { spec, observe } = await prepare(guest, { distro, cloudConfig: undefined, ignition });
      await ignite(guest.root, spec);
      await guest.boot();
      assert.deepEqual([await observe(), await guest.sh("cat /run/mine")], [IN_EFFECT, "changed\nworkers = 4"]);
    });
  }

  it("takes effect over SSH, is mended after drift, and is all undone by a failed check and by destroy", async () => {
    const host = await new Host().withNetworkSysctls().boot();
    await host.sh("echo 999 >/proc/sys/net/core/somaxconn");
    const { spec, observe } = await prepare(host);
    const found = await observe();
    assert.deepEqual(found, { sysctl: "999", units: ["inactive", "enabled active"], page: "", owner: "" });

    const stack = await DirectStack.create(PROGRAM, {
      spec,
      connection: host.connection,
      args: { healthCheck: { command: "false" } },
    });
    await stack.fails(/everything was restored/);
    assert.deepEqual(await observe(), found);
    assert.match(await stack.set({ args: {} }).up(), /cloudConfig: has no effect here/);
    assert.deepEqual(await observe(), IN_EFFECT);

    await host.sh("systemctl stop prune.timer; systemctl unmask apt-daily.timer; chgrp root /etc/app/app.conf");
    assert.equal((await stack.refresh()).match(/ on the host$/gm)?.length, 3);
    await stack.up();
    assert.deepEqual(await observe(), IN_EFFECT);
    await stack.destroy();
    assert.deepEqual([await observe(), await host.sh("find /etc -name 'prune*' -o -name certs.d")], [found, ""]);
  });

  it("runs only the actions of what changed, keeps authorized_keys its user's, and restarts nothing for a new token", async () => {
    const logging = (name) =>
      service(`echo ${name} >>/log; exec sleep infinity`, `ExecReload=/bin/bash -c 'echo reload ${name} >>/log'`);
    const host = await new Host({ [`${UNITS}/a.service`]: logging("a"), [`${UNITS}/b.service`]: logging("b") })
      .enable("a", "b")
      .boot();
    await host.sh("chown -R ops:ops /home/ops; chmod 600 /home/ops/.ssh/authorized_keys");
    const specOf = ({ a = "1", b = "1", token = contract.bootstrapToken }) => ({
      distro: "ubuntu",
      contract: { ...contract, bootstrapToken: token },
      provisioner: { kind: "custom", startKubelet: false },
      files: [
        { path: "/etc/a", content: a, onChange: { restart: ["a.service"], run: "echo run a $(</etc/a) >>/log" } },
        ...(b ? [{ path: "/etc/b", content: b, onChange: { reload: ["b.service"] } }] : []),
        { path: "/home/ops/.ssh/authorized_keys", content: `${host.clientKey.public}\n# ours\n`, permissions: "0600" },
      ],
      units: [{ name: "once.service", enabled: true, content: service("echo once >>/log", "Type=oneshot") }],
    });
    const stack = await DirectStack.create(PROGRAM, { connection: host.connection });
    const logOf = async (changes, run = stack.up) => {
      write(host.root, { log: "" });
      stack.set({ spec: specOf(changes) });
      await run();
      return read(host.root, "log").split("\n").filter(Boolean);
    };
    assert.deepEqual(await logOf({}), ["run a 1", "once", "a", "reload b"]);
    assert.deepEqual(await logOf({ b: "2" }), ["reload b"]);
    assert.deepEqual(await logOf({ b: "2", token: "fedcba.0123456789abcdef" }), []);
    stack.set({ args: { healthCheck: { command: "sleep 0.3; ! grep bad /etc/a" } } });
    assert.deepEqual(await logOf({ a: "bad", b: "2" }, () => stack.fails(/everything was restored/)), [
      "run a bad",
      "a",
      "run a 1",
      "a",
    ]);
    assert.deepEqual(await logOf({ b: "" }), ["reload b"]);
    assert.equal(await host.sh("stat -c %U /home/ops/.ssh/authorized_keys"), "ops");
  });

  it("gives the real kubelet its config, and the real containerd its mirror", async () => {
    const cluster = labCluster();
    const guest = cluster.guest({});
    const mirror = await registry(guest.hostAddress);
    const kubeletConfig = {
      maxPods: 42,
      clusterDomain: "corp.test",
      clusterDNS: ["10.9.9.9"],
      imageMaximumGCAge: "168h0m0s",
      systemReserved: { pid: 100 },
    };
    const spec = {
      ...sample,
      contract: { ...cluster.contract, kubeletConfig },
      registries: { "docker.io": { mirrors: [mirror.url], caCert: mirror.cert } },
    };
    write(guest.root, cloudInit(spec));
    await admit(await guest.boot());
    await whenReady(guest, "node", "lab-node");
    assert.equal(await runDeployment(guest, "example/web:1"), "lab-node");
    assert.ok(mirror.requests.includes("/v2/example/web/manifests/1?ns=docker.io"), mirror.requests.join());
    assert.doesNotMatch(read(guest.root, STATE, "status"), /warning\tregistries/);

    const { kubeletconfig: live } = JSON.parse(
      await guest.sh("curl -sk -H 'Authorization: Bearer admin' https://127.0.0.1:10250/configz"),
    );
    assert.deepEqual(live, { ...live, ...kubeletConfig, systemReserved: { pid: "100" } });
    assert.deepEqual([live.authentication.anonymous.enabled, live.rotateCertificates], [false, true]);
    const known = [...KUBELET_FIELDS.keys()].map((name) => name.split(".")[0]);
    assert.deepEqual(
      Object.keys(live).filter((name) => !known.includes(name)),
      [],
    );
  });
});
