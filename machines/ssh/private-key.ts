// Puts a private key into a form that both ssh2 and @pulumi/command read. The first has no PKCS#8, and the second
// no encrypted PKCS#8.
import { createPrivateKey } from "node:crypto";
import type { KeyObject } from "node:crypto";
import { utils } from "ssh2";

interface PrivateKey {
  readonly privateKey: string;
  readonly privateKeyPassword: string | undefined;
}

const CERTIFICATE = /-cert-v0\d@openssh\.com /;
const PUBLIC_KEY = /^(ssh-|ecdsa-sha2-|sk-)\S+ AAAA|^-+ ?BEGIN [A-Z\d ]*(PUBLIC KEY|CERTIFICATE)/;
const PRIVATE_KEY = /^-----BEGIN [A-Z ]*PRIVATE KEY-----|^PuTTY-User-Key-File/m;
const SSH_CURVES: readonly (string | undefined)[] = ["prime256v1", "secp384r1", "secp521r1"];
const OTHER_TYPE =
  'privateKey is of a type that the builtin client cannot use. Give an RSA, ECDSA or Ed25519 key, or set transport: "openssh"';

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

function sshStrings(...values: readonly (string | Buffer)[]): Buffer {
  return Buffer.concat(values.flatMap((value) => [uint32(value.length), Buffer.from(value)]));
}

/**
 * ssh2 reads Ed25519 only in OpenSSH's format (its PROTOCOL.key), which node:crypto does not write. The two check
 * numbers are usually random. Here they are 0, because the result is stored in state and must not change.
 */
function ed25519ForOpenSsh(key: KeyObject): string {
  const { d = "", x = "" } = key.export({ format: "jwk" });
  const [seed, point] = [Buffer.from(d, "base64url"), Buffer.from(x, "base64url")];
  const publicPart = sshStrings("ssh-ed25519", point);
  const privatePart = Buffer.concat([uint32(0), uint32(0), publicPart, sshStrings(Buffer.concat([seed, point]), "")]);
  const padding = Buffer.from([1, 2, 3, 4, 5, 6, 7].slice(0, -privatePart.length & 7));
  const body = Buffer.concat([
    Buffer.from("openssh-key-v1\0"),
    sshStrings("none", "none", ""),
    uint32(1),
    sshStrings(publicPart, Buffer.concat([privatePart, padding])),
  ]);
  const label = "OPENSSH PRIVATE KEY";
  return `-----BEGIN ${label}-----\n${body.toString("base64").replace(/.{1,70}/g, "$&\n")}-----END ${label}-----\n`;
}

function exportForSsh(key: KeyObject): string | undefined {
  if (key.asymmetricKeyType === "ed25519") return ed25519ForOpenSsh(key);
  if (key.asymmetricKeyType === "rsa") return key.export({ type: "pkcs1", format: "pem" }).toString();
  const isSshCurve = SSH_CURVES.includes(key.asymmetricKeyDetails?.namedCurve);
  return isSshCurve ? key.export({ type: "sec1", format: "pem" }).toString() : undefined;
}

function whyUnreadable(text: string, passphrase: string | undefined, parseError: string): string {
  if (!PRIVATE_KEY.test(text)) return "privateKey cannot be read; give the key's text, not its path";
  if (parseError.includes("key type")) return OTHER_TYPE;
  if (!text.includes("ENCRYPTED") && !parseError.includes("passphrase"))
    return "privateKey is damaged, or in a format that cannot be read; give the whole key, with its line breaks";
  return passphrase
    ? "privateKeyPassword does not open privateKey"
    : "privateKey is encrypted; give privateKeyPassword";
}

/** A key that both can read already comes back unchanged. An error never quotes the key. */
export function readPrivateKey(given: string, passphrase: string | undefined): PrivateKey | Error {
  const text = given.trimStart();
  if (CERTIFICATE.test(text))
    return new Error(
      'privateKey holds a certificate, which the builtin client cannot use. Set transport: "openssh", with ' +
        "IdentityFile and CertificateFile in ssh's config",
    );
  if (PUBLIC_KEY.test(text) && !PRIVATE_KEY.test(text))
    return new Error("privateKey is a public key; give the private one, which is usually the file without .pub");

  const parsed = utils.parseKey(text, passphrase);
  if (!(parsed instanceof Error) && text.startsWith("-----BEGIN")) {
    // @pulumi/command refuses a passphrase for a key that needs none.
    const isEncrypted = utils.parseKey(text) instanceof Error;
    return { privateKey: text, privateKeyPassword: isEncrypted ? passphrase : undefined };
  }
  try {
    const key = createPrivateKey({ key: parsed instanceof Error ? text : parsed.getPrivatePEM(), passphrase });
    const privateKey = exportForSsh(key);
    return privateKey === undefined ? new Error(OTHER_TYPE) : { privateKey, privateKeyPassword: undefined };
  } catch {
    return new Error(whyUnreadable(text, passphrase, parsed instanceof Error ? parsed.message : ""));
  }
}
