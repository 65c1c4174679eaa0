import assert from "node:assert/strict";
import fs from "node:fs";
import { exists, read, STATE, write } from "../support/files";
import { image, Repo, script } from "../support/hotfixes";
import { SCRIPTS } from "../support/node";
import { must, until } from "../support/processes";
import { aks, assertHidden, contract, filesOf, sample, TOKEN_SECRET } from "../support/specs";
import { staticHost } from "../support/static-host";
import { admit, labCluster, runDeployment, whenReady } from "./cluster";
import { cloudInit, Guest, NO_CLOUD_INIT, service } from "./guest";
import { ignite } from "./ignition";

const COMPLETE = `${SCRIPTS}/provision.complete`;
const FIXED = script("cse_main.sh", "fixed");
const NO_KUBELET = { contract, provisioner: { kind: "custom", startKubelet: false } };

/** kubeadm's packages ship this, and it starts kubelet with kubeadm's flags alone. */
const KUBEADM = {
  "/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf": `[Service]
Environment="KUBELET_CONFIG_ARGS=--config=/var/lib/kubelet/config.yaml"
EnvironmentFile=-/etc/default/kubelet
ExecStart=
ExecStart=/opt/bin/kubelet $KUBELET_CONFIG_ARGS $KUBELET_EXTRA_ARGS
`,
};

async function assertRunsPods(guest: Guest) {
  await admit(guest);
  const { metadata, spec } = await whenReady(guest, "node", "lab-node");
  assert.equal(await runDeployment(guest), "lab-node");
  assert.deepEqual([metadata.labels.team, metadata.labels["example.com/accelerator"]], ["ml", "a100"]);
  assert.deepEqual(spec.taints[0], { key: "sku", value: "gpu", effect: "NoSchedule" });
  const argv = await guest.sh("tr '\\0' '\\n' </proc/$(systemctl show -P MainPID kubelet)/cmdline");
  assert.ok(argv.split("\n").includes("--eviction-hard=memory.available<500Mi,nodefs.inodesFree<5%"), argv);
  assert.equal(read(guest.root, SCRIPTS, "provision.sh"), FIXED);
}

describe("a first boot", () => {
  let repo: Repo;
  before(() => (repo = new Repo().fixEverything()).build());
  afterEach(Guest.stopAll);

  it("under cloud-init, with provision.complete and kubeadm's drop-in, ends in a Ready node that runs a pod; a reboot rewrites nothing", async () => {
    const cluster = labCluster();
    const spec = repo.spec({}, { ...sample, contract: cluster.contract });
    const guest = await cluster.guest({ ...image(), ...KUBEADM, [COMPLETE]: "", ...cloudInit(spec) }).boot();
    await assertRunsPods(guest);
    assertHidden(await guest.sh("cat /var/log/cloud-init*.log; journalctl"), TOKEN_SECRET);
    await guest.sh(
      "systemd-analyze verify --man=no --recursive-errors=no kubelet.service systemd-nspawn@kube1.service",
    );

    const stamps = () =>
      [...Object.keys(filesOf(spec)), `${STATE}/status`].map((path) => fs.statSync(guest.root + path).ctimeMs);
    const before = stamps();
    await guest.reboot();
    assert.deepEqual([stamps(), await guest.sh("systemctl is-enabled kubelet")], [before, "enabled"]);

    write(guest.root, { "/etc/sysctl.d/90-gpu.conf": "captured", ...cloudInit(spec, "vm-2") });
    await guest.reboot();
    assert.equal(read(guest.root, "/etc/sysctl.d/90-gpu.conf"), sample.files[0].content);
  });

  it("under Ignition, with cloud-init off, ends in a Ready node that runs a pod", async () => {
    const cluster = labCluster();
    const guest = cluster.guest({ ...image("flatcar"), ...NO_CLOUD_INIT });
    const usr = await must("find", [`${guest.root}/usr`, "-type", "f", "-printf", "."]);
    await ignite(
      guest.root,
      repo.spec({ delivery: "delta" }, { ...sample, distro: "flatcar", contract: cluster.contract }),
    );
    await assertRunsPods(await guest.boot());
    await guest.sh("systemd-analyze verify --man=no --recursive-errors=no aks-bootstrap.service");
    assert.equal((await must("find", [`${guest.root}/usr`, "-type", "f", "-printf", "."])).length, usr.length);
  });

  it("on an image with no kubelet goes on, says what is missing, and starts one that comes later", async () => {
    const guest = await new Guest(cloudInit(sample)).boot();
    assert.match(
      read(guest.root, STATE, "status"),
      /^warning\tkubelet\tnot installed.* \/opt\/bin\/kubelet .*\n#exit\t0$/m,
    );
    await until("the unit's log", async () => /kubelet is not installed/.test(await guest.sh("journalctl -u kubelet")));
    write(guest.root, { "/usr/local/bin/kubelet": ['#!/bin/sh\necho "$@" >/flags\nexec sleep infinity\n', 0o755] });
    await until("kubelet", () => exists(guest.root, "flags") && read(guest.root, "flags").includes("--max-pods=110"));
  });

  it("on ACL starts kubelet only once the host's name has settled", async () => {
    const guest = new Guest({
      ...image("acl"),
      ...NO_CLOUD_INIT,
      "/opt/bin/kubelet": ["#!/bin/sh\nuname -n >/name\nexec sleep infinity\n", 0o755],
      "/etc/systemd/system/early-name.service": `[Unit]\nBefore=kubelet.service\n${service("hostname early")}`,
      "/etc/hostname": "pool000001\n",
    }).enable("early-name");
    await ignite(guest.root, { ...sample, distro: "acl" });
    await guest.start();
    await until(
      "the wait",
      async () => (await guest.run("systemctl show -P SubState kubelet")).stdout === "start-pre\n",
    );
    await guest.sh("sleep 2; hostname pool000001");
    assert.equal(await until("kubelet", () => exists(guest.root, "name") && read(guest.root, "name")), "pool000001\n");
  });

  it("under Ignition holds back kubelet, the controller and the machines when it fails", async () => {
    const names = ["kubelet", "aks-node-controller", "systemd-nspawn@kube1"];
    const units = Object.fromEntries(
      names.map((name) => [`/etc/systemd/system/${name}.service`, service("touch /ran")]),
    );
    const guest = new Guest({ ...image("ubuntu"), ...NO_CLOUD_INIT, ...units }).enable(...names);
    await ignite(guest.root, repo.spec({ required: true }, { distro: "acl" }));
    await guest.boot();
    assert.deepEqual(
      [exists(guest.root, "ran"), await guest.sh("systemctl is-failed aks-bootstrap")],
      [false, "failed"],
    );
    write(guest.root, image("acl"));
    await guest.reboot();
    assert.ok(exists(guest.root, "ran"));
  });

  for (const mood of ["up", "down", "slow", "wrong"]) {
    it(`with a hotfix by url provisions when the host is ${mood}`, async () => {
      const guest = new Guest(image());
      const host = await staticHost(repo.channel, guest.hostAddress);
      host.mood = () => mood;
      const spec = repo.spec(
        { delivery: "url", url: `${host.url}?sig=the-signature-text`, timeoutSeconds: 2 },
        NO_KUBELET,
      );
      write(guest.root, { ...cloudInit(spec), "/etc/ssl/certs/ca-certificates.crt": host.cert });
      await guest.boot();
      assert.deepEqual(
        [read(guest.root, SCRIPTS, "provision.sh") === FIXED, host.requests.length],
        mood === "up" ? [true, 1] : [false, 3],
      );
      assert.ok(exists(guest.root, "/var/lib/kubelet/bootstrap-kubeconfig"));
      assertHidden(await guest.sh("cat /var/log/cloud-init*.log; journalctl"), "the-signature-text");
    });
  }

  describe("with a stand-in for aks-node-controller", () => {
    const LAUNCHER = `${SCRIPTS}/aks-node-controller-launcher.sh`;
    // Like the real one it does nothing without a config. Unlike it, it has no guard of its own against a second run.
    const PROVISION = `#!/bin/bash\n[ -f ${SCRIPTS}/aks-node-controller-config.json ] || exit 0
      echo "$(tail -n 1 ${SCRIPTS}/provision.sh) $(umask)" >>/provisioned; sleep 1; touch ${COMPLETE}\n`;
    const unit = (program: string, after: string) =>
      `[Unit]\nDefaultDependencies=no\nAfter=${after}\n[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=${program}\n[Install]\nWantedBy=basic.target\n`;
    const runs = (guest: Guest) => (exists(guest.root, "provisioned") ? read(guest.root, "provisioned") : "");

    const images = {
      "enabled, having run before us": { enabled: true, program: "/opt/provision", after: "local-fs.target" },
      "enabled, waiting behind us": { enabled: true, program: LAUNCHER, after: "cloud-init.service" },
      "disabled, with a launcher": { enabled: false, program: LAUNCHER, after: "cloud-init.service" },
      "disabled, without a launcher": { enabled: false, program: "/opt/provision", after: "cloud-init.service" },
    };
    function guestOf({ enabled, program, after }, tree) {
      const guest = new Guest({
        ...image(),
        [program]: [PROVISION, 0o755],
        "/etc/systemd/system/aks-node-controller.service": unit(program, after),
        ...tree,
      });
      return enabled ? guest.enable("aks-node-controller") : guest;
    }
    const spec = (rest = {}) => repo.spec({}, { contract, provisioner: aks, ...rest });

    for (const [name, kind] of Object.entries(images)) {
      it(`provisions once, with the patched script: ${name}`, async () => {
        const guest = await guestOf(kind, cloudInit(spec())).boot();
        await until("provisioning", () => exists(guest.root, COMPLETE));
        await guest.reboot();
        assert.equal(runs(guest), "echo fixed 0022\n");
      });

      it(`never runs on an image with provision.complete: ${name}`, async () => {
        const guest = await guestOf(kind, { ...cloudInit(spec()), [COMPLETE]: "" }).boot();
        await guest.reboot();
        assert.deepEqual([runs(guest), exists(guest.root, "/etc/aks-bootstrap/bootstrap.yaml")], ["", true]);
      });

      it(`never runs after a mixed rollback, until the next boot has mended it: ${name}`, async () => {
        const brokenMv =
          '#!/bin/sh\ncase "$1" in -ft) /bin/mv -ft "$2" "$4"; exit 1;; -fT) exit 1;; esac\nexec /bin/mv "$@"\n';
        const guest = await guestOf(kind, { ...cloudInit(spec()), "/usr/local/bin/mv": [brokenMv, 0o755] }).boot();
        assert.deepEqual(
          [runs(guest), JSON.parse(read(guest.root, "/var/log/azure/aks/provision.json")).ExitCode],
          ["", "4"],
        );
        fs.rmSync(`${guest.root}/usr/local/bin/mv`);
        await guest.reboot();
        await until("provisioning", () => exists(guest.root, COMPLETE));
        assert.deepEqual(
          [runs(guest), exists(guest.root, "/var/log/azure/aks/provision.json")],
          ["echo fixed 0022\n", false],
        );
      });
    }

    for (const name of ["enabled, having run before us", "disabled, with a launcher", "disabled, without a launcher"]) {
      it(`is launched again after the power failed while it ran: ${name}`, async () => {
        const kind = images[name];
        const slow = PROVISION.replace("sleep 1", "while [ -e /slow ]; do sleep 0.1; done");
        const guest = await guestOf(kind, { ...cloudInit(spec()), [kind.program]: [slow, 0o755], "/slow": "" }).start();
        await until(
          "the first boot to end",
          () => runs(guest) && /^[\da-f]{16} /.test(read(guest.root, STATE, "booted")),
        );
        await guest.stop();
        fs.rmSync(`${guest.root}/slow`);
        await guest.boot();
        await until("provisioning", () => exists(guest.root, COMPLETE));
        await guest.reboot();
        assert.equal(runs(guest), "echo fixed 0022\n".repeat(2));
      });
    }

    for (const enabled of [true, false]) {
      it(`provisions once under Ignition, its unit ${enabled ? "enabled" : "disabled"}`, async () => {
        const guest = guestOf(
          { enabled, program: LAUNCHER, after: "local-fs.target" },
          { ...image("acl"), ...NO_CLOUD_INIT },
        );
        await ignite(guest.root, spec({ distro: "acl" }));
        await guest.boot();
        await until("provisioning", () => exists(guest.root, COMPLETE));
        await guest.reboot();
        assert.equal(runs(guest), "echo fixed 0022\n");
      });
    }
  });
});
