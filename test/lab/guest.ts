// A real machine: Debian's systemd, cloud-init and sshd, booted by systemd-nspawn on a throwaway overlay.
// It has a network namespace of its own, with one link to the tests and no default route.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import { join } from "node:path";
import { renderCustomData } from "../../core";
import { CACHE } from "../../scripts/pulumi-cli/install";
import { atEnd } from "../support/cleanup";
import { read, scratch, write } from "../support/files";
import type { Tree } from "../support/files";
import { OS_RELEASE } from "../support/node";
import { must, run, start, until } from "../support/processes";

export const IMAGE_ROOT = join(CACHE, "guest-2");
export const KUBERNETES = join(CACHE, "kubernetes-1.34.3");

const CGROUPS = ["/sys/fs/cgroup/systemd", "/sys/fs/cgroup/unified", "/sys/fs/cgroup"].filter((path) =>
  fs.existsSync(`${path}/cgroup.procs`),
);

export function mount(target: string, ...args: string[]) {
  fs.mkdirSync(target, { recursive: true });
  execFileSync("mount", [...args, target]);
  atEnd(() => run("umount", ["--lazy", target]));
  return target;
}

export function overlay(tree: Tree = {}) {
  const folder = scratch({ "upper/.keep": "", "work/.keep": "" });
  const options = `lowerdir=${IMAGE_ROOT},upperdir=${folder}/upper,workdir=${folder}/work`;
  const root = mount(join(folder, "root"), "-t", "overlay", "overlay", "-o", options);
  // The image's is a link, which writing would follow.
  fs.rmSync(`${root}/etc/os-release`);
  return write(root, { "/etc/os-release": OS_RELEASE.ubuntu, ...tree });
}

export const NO_CLOUD_INIT = { "/etc/cloud/cloud-init.disabled": "" };

export function cloudInit(spec, instance = "vm-1"): Tree {
  return {
    "/var/lib/cloud/seed/nocloud/user-data": Buffer.from(renderCustomData(spec), "base64"),
    "/var/lib/cloud/seed/nocloud/meta-data": `instance-id: ${instance}\n`,
  };
}

export const service = (command: string, more = "Type=oneshot\nRemainAfterExit=yes") =>
  `[Service]\n${more}\nExecStart=/bin/bash -c '${command}'\n[Install]\nWantedBy=multi-user.target\n`;

const REBOOT_CODE = 133;

let links = 0;

export class Guest {
  private static readonly running = new Set<Guest>();
  readonly root: string;
  /** The two ends of its link. */
  readonly hostAddress = `198.18.${++links}.1`;
  readonly address = `198.18.${links}.2`;
  private readonly name = `aks${randomBytes(4).toString("hex")}`;
  private nspawn?: ReturnType<typeof start>;
  private pid = "";
  private restarting?: Promise<unknown>;
  /** How often it has rebooted by itself. */
  reboots = 0;
  private hasNetworkSysctls = false;

  constructor(
    tree: Tree,
    private readonly binds: Record<string, string> = {},
  ) {
    this.root = overlay(tree);
    atEnd(() => this.stop());
    // A namespace that is ready before the boot, since a boothook may need the network at once.
    const commands = [
      `netns add ${this.name}`,
      `link add ${this.name} type veth peer name eth0 netns ${this.name}`,
      `address add ${this.hostAddress}/30 dev ${this.name}`,
      `link set ${this.name} up`,
      `-n ${this.name} address add ${this.address}/30 dev eth0`,
      `-n ${this.name} link set eth0 up`,
    ];
    atEnd(() => run("ip", ["netns", "delete", this.name]));
    for (const command of commands) execFileSync("ip", command.split(" "));
  }

  static async stopAll() {
    for (const guest of Guest.running) await guest.stop();
  }

  enable(...units: string[]) {
    execFileSync("systemctl", ["--root", this.root, "enable", ...units], { stdio: "pipe" });
    return this;
  }

  /** A route to one address of the tests' own namespace. */
  routeTo(address: string) {
    execFileSync("ip", ["-n", this.name, "route", "add", `${address}/32`, "via", this.hostAddress]);
    return this;
  }

  withNetworkSysctls() {
    this.hasNetworkSysctls = true;
    return this;
  }

  async start() {
    const enter = CGROUPS.map((path) => `mkdir -p ${path}/${this.name} && echo $$ >${path}/${this.name}/cgroup.procs`);
    const args = [
      ...[
        "-b",
        "-D",
        this.root,
        "-M",
        this.name,
        "--register=no",
        "--keep-unit",
        "--network-namespace-path=/proc/self/fd/9",
      ],
      ...[
        "--console=read-only",
        "--resolv-conf=off",
        "--link-journal=no",
        "--timezone=off",
        "--capability=CAP_NET_ADMIN",
      ],
      ...Object.entries(this.binds).map(([inside, outside]) => `--bind=${outside}:${inside}`),
    ];
    const script = [
      ...enter,
      `exec 9</run/netns/${this.name}`,
      "mount -t tmpfs tmpfs /run",
      'exec systemd-nspawn "$@"',
    ].join(" && ");
    // Only the sysctls of its own network namespace are writable. The rest are this machine's.
    const env = { ...process.env, SYSTEMD_NSPAWN_API_VFS_WRITABLE: this.hasNetworkSysctls ? "network" : "no" };
    const nspawn = (this.nspawn = start("unshare", ["-m", "bash", "-c", script, "-", ...args], { env }));
    Guest.running.add(this);
    // nspawn leaves the second half of a reboot to whoever started it.
    void nspawn.result.then(({ code }) => {
      if (code !== REBOOT_CODE || this.nspawn !== nspawn) return;
      this.pid = "";
      this.reboots++;
      this.restarting = this.cleanUp().then(() => this.start());
    });
    this.pid = await until("the guest's systemd", async () => {
      if (nspawn.child.exitCode !== null) assert.fail((await nspawn.result).output);
      const children = read(`/proc/${nspawn.child.pid}/task/${nspawn.child.pid}/children`).split(" ");
      return children.find(
        (pid) =>
          pid &&
          fs.existsSync(`/proc/${pid}/root/run/systemd/private`) &&
          fs.existsSync(`/proc/${pid}/root/run/host/container-manager`),
      );
    });
    return this;
  }

  async boot() {
    await this.start();
    await until("the boot to end", async () =>
      /running|degraded/.test((await this.run("timeout 10 systemctl is-system-running --wait")).stdout),
    );
    return this;
  }

  run(script: string) {
    return run(
      "nsenter",
      ["-a", "-t", this.pid, "env", "-i", "PATH=/usr/sbin:/usr/bin:/kubernetes/bin", "bash", "-s"],
      { input: script },
    );
  }

  async sh(script: string) {
    const { code, stdout, output } = await this.run(`set -e\n${script}`);
    assert.equal(code, 0, `${script}\n${output}`);
    return stdout.trim();
  }

  /** Ends the guest as a power cut would, with no time to finish anything. */
  async stop() {
    await this.restarting;
    const { nspawn } = this;
    if (!nspawn) return;
    this.nspawn = undefined;
    if (this.pid) process.kill(Number(this.pid), "SIGKILL");
    else nspawn.child.kill();
    await nspawn.result;
    Guest.running.delete(this);
    await this.cleanUp();
  }

  private async cleanUp() {
    this.pid = "";
    for (const path of CGROUPS) await must("find", [`${path}/${this.name}`, "-depth", "-type", "d", "-delete"]);
  }

  async reboot() {
    await this.stop();
    return this.boot();
  }
}
