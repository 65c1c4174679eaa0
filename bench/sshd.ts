import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import { userInfo } from "node:os";
import { join } from "node:path";
import { folderWith } from "./measure";

export interface Sshd {
  readonly connection: { host: string; port: number; user: string; privateKey: string; hostKey: string; sudo: false };
  /** The same login, for OpenSSH's client. */
  readonly options: readonly string[];
  stop(): void;
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const address = server.address();
  server.close();
  return typeof address === "object" && address ? address.port : NaN;
}

/** OpenSSH on loopback, for this user and a throwaway key. */
export async function startSshd(): Promise<Sshd> {
  const [folder, port] = [folderWith(), await freePort()];
  const key = join(folder, "key");
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", key]);
  const settings = [
    `ListenAddress=127.0.0.1:${port}`,
    `HostKey=${key}`,
    `AuthorizedKeysFile=${key}.pub`,
    `SetEnv=HOME=${folder}`,
  ];
  const fixed = [
    "StrictModes=no",
    "PidFile=none",
    "PasswordAuthentication=no",
    "MaxStartups=500",
    "Subsystem=sftp internal-sftp",
  ];
  const sshd = [
    "/usr/sbin/sshd",
    "-De",
    "-f",
    "/dev/null",
    ...[...settings, ...fixed].map((setting) => `-o${setting}`),
  ];
  // As root, sshd insists on /run/sshd, which it gets in a namespace of its own.
  const asRoot = ["unshare", "-m", "sh", "-c", 'mount -t tmpfs tmpfs /run && mkdir /run/sshd && exec "$@"', "-"];
  const [command = "", ...args] = [...(userInfo().uid === 0 ? asRoot : []), ...sshd];
  const child = spawn(command, args, { stdio: ["ignore", "ignore", "pipe"] });
  await once(child.stderr, "data");
  child.stderr.resume();

  const [privateKey, hostKey] = [readFileSync(key, "utf8"), readFileSync(`${key}.pub`, "utf8").split(" ", 2).join(" ")];
  return {
    connection: { host: "127.0.0.1", port, user: userInfo().username, privateKey, hostKey, sudo: false },
    options: [
      `-oPort=${port}`,
      `-oIdentityFile=${key}`,
      "-oStrictHostKeyChecking=no",
      "-oUserKnownHostsFile=/dev/null",
    ],
    stop: () => child.kill(),
  };
}
