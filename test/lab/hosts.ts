// Guests as flex hosts: real OpenSSH and sudo, and a stand-in for the agent, which needs Azure.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { sha256 } from "../../core/basics/bytes";
import { read, scratch, TOP, write } from "../support/files";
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

const AGENT = read(TOP, "test/stand-ins/aks-flex-node.sh");

/** Serves a release of the agent to the host. */
export async function agentRelease(host: Host, program = AGENT) {
  const name = `aks-flex-node-linux-${process.arch === "x64" ? "amd64" : "arm64"}`;
  const folder = scratch({ [name]: [program, 0o755] });
  execFileSync("tar", ["-czf", `${name}.tar.gz`, name], { cwd: folder });
  const { url, cert } = await staticHost(folder, host.hostAddress);
  write(host.root, { "/etc/ssl/certs/ca-certificates.crt": cert });
  return { url, sha256: sha256(fs.readFileSync(join(folder, `${name}.tar.gz`))) };
}
