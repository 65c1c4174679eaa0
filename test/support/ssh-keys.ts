// Keys, certificates and configs as people's own tools write them.
import { execFileSync } from "node:child_process";
import { generateKeyPairSync } from "node:crypto";
import { join } from "node:path";
import { read, scratch, write } from "./files";

export const PASSPHRASE = "the-key-passphrase";

export interface KeyPair {
  readonly private: string;
  readonly public: string;
}

/** An Ed25519 key in OpenSSH's format, unless `flags` say otherwise. */
export function keygen(...flags: string[]): KeyPair {
  const file = join(scratch(), "key");
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-a", "1", "-N", "", "-f", file, ...flags]);
  return { private: read(file), public: read(`${file}.pub`) };
}

/** A certificate of `key` for the user ops. */
export function certify(authority: KeyPair, key: KeyPair): string {
  const cwd = scratch({ ca: [authority.private, 0o600], "key.pub": key.public });
  execFileSync("ssh-keygen", ["-q", "-s", "ca", "-I", "test", "-n", "ops", "key.pub"], { cwd });
  return read(cwd, "key-cert.pub");
}

/** The public key is made without the code under test. ssh-keygen cannot read Ed25519 in PKCS#8. */
export function pkcs8(type: "rsa" | "ed25519" | `P-${number}`): KeyPair & { readonly encrypted: string } {
  const { privateKey, publicKey } =
    type === "rsa"
      ? generateKeyPairSync(type, { modulusLength: 2048 })
      : type === "ed25519"
        ? generateKeyPairSync(type)
        : generateKeyPairSync("ec", { namedCurve: type });
  const pem = { type: "pkcs8", format: "pem" } as const;
  const plain = privateKey.export(pem).toString();
  const point = publicKey.export({ type: "spki", format: "der" }).subarray(-32);
  return {
    private: plain,
    encrypted: privateKey.export({ ...pem, cipher: "aes-256-cbc", passphrase: PASSPHRASE }).toString(),
    public:
      type === "ed25519"
        ? `ssh-ed25519 ${Buffer.concat([Buffer.from("\0\0\0\vssh-ed25519\0\0\0 "), point]).toString("base64")}`
        : execFileSync("ssh-keygen", ["-y", "-f", join(scratch({ key: [plain, 0o600] }), "key")]).toString(),
  };
}

/** Stands for ~/.ssh. Its config keeps ssh from this machine's own keys, agent and known hosts. */
export class SshFolder {
  readonly path: string;
  readonly config: string;

  constructor(privateKey: string, knownHosts: string) {
    this.path = scratch({ key: [privateKey, 0o600], known_hosts: knownHosts });
    this.config = join(this.path, "config");
  }

  configure(...lines: string[]): this {
    const isolation = [
      "Host *",
      `IdentityFile ${this.path}/key`,
      "IdentityAgent none",
      `UserKnownHostsFile ${this.path}/known_hosts`,
      "GlobalKnownHostsFile /dev/null",
    ];
    write(this.path, { config: `${[...lines, ...isolation].join("\n")}\n` });
    return this;
  }
}
