// What releases wrote: see the READMEs in test/fixtures/release-*.
import { createDecipheriv, pbkdf2Sync } from "node:crypto";
import { join } from "node:path";
import { FIXTURES, read } from "./files";
import type { Tree } from "./files";

export const RELEASE = join(FIXTURES, "release-0.1");

/** A saved folder. Root made it, and a ledger names the files' owner, so that becomes whoever runs the tests. */
export function savedTree(file: string): Tree {
  const files = Object.entries<[string, number]>(JSON.parse(read(file))).map(([path, [content, mode]]) => {
    const text = path.endsWith("/ledger") ? content.replaceAll(" 0\t", ` ${process.getuid!()}\t`) : content;
    return [path, [Buffer.from(text, "latin1"), mode]];
  });
  return Object.fromEntries(files);
}

/** How Pulumi marks a secret. */
const SECRET_SIGNATURE = "1b47061264138c4ac30d75fd1eb44270";

/** A saved stack's resources, with their secrets decrypted, as a provider gets them. `file` is below test/fixtures. */
export function savedResources(file: string) {
  const text = read(FIXTURES, file);
  const [, salt] = JSON.parse(text).deployment.secrets_providers.state.salt.split(":");
  const key = pbkdf2Sync("throwaway", Buffer.from(salt, "base64"), 1_000_000, 32, "sha256");
  function decrypt(_name: string, value) {
    if (!Object.values(value ?? {}).includes(SECRET_SIGNATURE)) return value;
    const [, nonce, sealed] = value.ciphertext.split(":").map((part) => Buffer.from(part, "base64"));
    const cipher = createDecipheriv("aes-256-gcm", key, nonce).setAuthTag(sealed.subarray(-16));
    return JSON.parse(Buffer.concat([cipher.update(sealed.subarray(0, -16)), cipher.final()]).toString(), decrypt);
  }
  return JSON.parse(text, decrypt).deployment.resources;
}
