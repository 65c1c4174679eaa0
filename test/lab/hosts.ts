// Guests as flex hosts: real OpenSSH and sudo, and a stand-in for the agent, which needs Azure.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { sha256 } from "../../core/bytes";
import { scratch, write } from "../support/files";
import type { Tree } from "../support/files";
import { newKey } from "../support/ssh-host";
import { staticHost } from "../support/static-host";
import { Guest, NO_CLOUD_INIT } from "./guest";
import fs from "node:fs";

export const PASSWORD = "the-account-password";

export class Host extends Guest {
  clientKey = newKey();

  constructor(tree: Tree = {}, binds = {}) {
    super({ ...NO_CLOUD_INIT, "/etc/sudoers.d/ops": ["ops ALL=(ALL) NOPASSWD:ALL\n", 0o440], ...tree }, binds);
    this.inRoot(
      `useradd -m -s /bin/bash ops; echo ops:${PASSWORD} | chpasswd -c SHA512; sed -i '1i echo Welcome' /home/ops/.bashrc`,
    );
    this.newHostKeys();
    this.authorise();
  }

  inRoot(script: string) {
    execFileSync("chroot", [this.root, "bash", "-ec", script], { stdio: "pipe" });
  }

  newHostKeys() {
    for (const type of ["ed25519", "ecdsa"]) {
      const file = `${this.root}/etc/ssh/ssh_host_${type}_key`;
      fs.rmSync(file);
      execFileSync("ssh-keygen", ["-q", "-t", type, "-N", "", "-f", file]);
    }
  }

  authorise() {
    write(this.root, { "/home/ops/.ssh/authorized_keys": this.clientKey.public });
  }

  get connection() {
    return { host: this.address, user: "ops", privateKey: this.clientKey.private };
  }
}

/** Does what the real agent is known to do, and keeps a log of its calls in /agent-calls. */
const AGENT = `#!/bin/bash
set -e
[ "$1" = agent ] && { grep -o '"token.*' /etc/aks-flex-node/config.json | sha256sum >>/agent-tokens; exec sleep infinity; }
echo "$1 $(umask)" >>/agent-calls
case $1 in
  preflight) cat "$3"; [ ! -e /etc/systemd/system/systemd-nspawn@kube1.service.d ] && [ ! -e /fail-preflight ] ;;
  start)
    printf '[Service]\\nExecStart=/usr/local/bin/aks-flex-node agent\\n' >/etc/systemd/system/aks-flex-node-agent.service
    systemctl daemon-reload
    systemctl start aks-flex-node-agent
    echo '{}' >/etc/aks-flex-node/daemon-state.json ;;
  reset)
    systemctl stop aks-flex-node-agent
    rm -rf /etc/aks-flex-node /etc/systemd/system/aks-flex-node-agent.service /etc/systemd/system/systemd-nspawn@kube?.service.d ;;
esac
`;

export async function agentRelease(host: Host) {
  const name = `aks-flex-node-linux-${process.arch === "x64" ? "amd64" : "arm64"}`;
  const folder = scratch({ [name]: [AGENT, 0o755] });
  execFileSync("tar", ["-czf", `${name}.tar.gz`, name], { cwd: folder });
  const { url, cert } = await staticHost(folder, host.hostAddress);
  write(host.root, { "/etc/ssl/certs/ca-certificates.crt": cert });
  return { url, sha256: sha256(fs.readFileSync(join(folder, `${name}.tar.gz`))) };
}
