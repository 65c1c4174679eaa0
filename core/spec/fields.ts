// The building blocks of the schemas.
import { X509Certificate } from "node:crypto";
import { z } from "zod";
import { decodeBase64 } from "../basics/bytes";
import { derive } from "../basics/marks";
import { collect, refuse } from "../basics/problems";
import type { Problem } from "../basics/problems";
import { isRecord } from "../basics/tree";

export type TextField = z.ZodType<string, string>;

/**
 * `z.strictObject`, typed so that the fields' doc comments reach the declarations, and so users'
 * editors. They do not cross files there, which is why an exported schema's type has a name.
 */
export function fields<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape);
}

/** An interface cannot extend `typeof x` directly, but it can extend `Named<typeof x>`. */
export type Named<T> = T;

/** Lets a transform say what is wrong with `refuse`, or by adding to `problems`. */
export function checked<In, Out>(
  normalise: (value: In, problems: Problem[]) => Out,
): (value: In, context: z.core.$RefinementCtx) => Out {
  return (value, context) => {
    const problems: Problem[] = [];
    const result = collect(problems, [], () => normalise(value, problems));
    for (const { path, message } of problems) context.addIssue({ code: "custom", path: [...path], message });
    return result ?? z.NEVER;
  };
}

/** A text field. A mark, which stands for a secret or unknown value, is not checked. */
export function text(normalise: (value: string) => string): TextField {
  return z.string().transform(checked((value: string) => derive([value], () => normalise(value))));
}

export function matching(pattern: RegExp, advice: string): TextField {
  return text((value) => (pattern.test(value) ? value : refuse(advice)));
}

/** A value of a map, where `110` and `true` are natural to write. */
export const scalar = z.union([z.string(), z.number(), z.boolean()], "must be text").transform(String);

export const nonEmpty: TextField = matching(/./, "must not be empty");

/** A URL as a path is a mistake, and it may be signed, so it must not get as far as an error that quotes it. */
export function isUrl(value: string): boolean {
  return /^\s*[a-z][a-z\d+.-]+:\/\//i.test(value);
}

export const localPath: TextField = nonEmpty.pipe(
  text((path) => (isUrl(path) ? refuse("must be a path on this machine, not a URL; download it first") : path)),
);

/** For names that reach programs which paste them into shell commands. */
export const plainName: TextField = matching(/^[\p{L}\p{N}_.-]+$/u, "may hold only letters, digits, _, . and -");

export const guid: TextField = matching(
  /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i,
  "must be a GUID, such as 00000000-0000-0000-0000-000000000000",
);

const PLAIN_URL = /^[\w.~:/?@&=+,%*[\]-]+$/;

export function url(...protocols: readonly string[]): TextField {
  return text((value) => {
    const trimmed = value.trim();
    if (!URL.canParse(trimmed) || !protocols.some((protocol) => trimmed.startsWith(`${protocol}://`))) {
      refuse(`must be a URL that starts with ${protocols.map((protocol) => `${protocol}://`).join(" or ")}`);
    }
    if (!PLAIN_URL.test(trimmed)) refuse("holds a space, quote or other special character; percent-encode it");
    return trimmed;
  });
}

export function seconds(): z.ZodNumber {
  const advice = "must be a whole number of seconds, from 1 to 86400";
  return z.number(advice).int(advice).min(1, advice).max(86_400, advice);
}

export const imageVersion: TextField = matching(
  /^\d{6}\.\d{2}\.\d{1,9}$/,
  "must be YYYYMM.DD.PATCH with its leading zeros, such as 202608.04.0",
);

/** Fields for another program's JSON config. */
export const extraConfig: z.ZodType<Record<string, unknown>, Record<string, unknown>> = z
  .record(z.string(), z.unknown())
  .refine((value) => isRecord(value) && z.json().safeParse(value).success, "must hold only JSON values");

const BLOCK = /-----BEGIN CERTIFICATE-----([^-]*)-----END CERTIFICATE-----/g;
const DAMAGED = "is a damaged certificate; copy it again, whole";

function readCertificate(body: string): X509Certificate {
  try {
    const certificate = new X509Certificate(decodeBase64(body) ?? "");
    // A changed character usually still parses, but breaks a root's signature on itself.
    if (!certificate.checkIssued(certificate) || certificate.verify(certificate.publicKey)) return certificate;
  } catch {
    // OpenSSL's reason would not help.
  }
  return refuse(DAMAGED);
}

export function readCertificates(pemOrBase64: string): X509Certificate[] {
  const pem = pemOrBase64.includes("-----") ? pemOrBase64 : (decodeBase64(pemOrBase64)?.toString() ?? "");
  if (pem.includes("PRIVATE KEY")) refuse("holds a private key; give the certificate alone");
  const certificates = Array.from(pem.matchAll(BLOCK), (match) => readCertificate(match[1] ?? ""));
  if (/-----(BEGIN|END)/.test(pem.replace(BLOCK, ""))) refuse(DAMAGED);
  return certificates.length > 0 ? certificates : refuse("must be a PEM certificate, or the base64 of one");
}

/** One or more certificates, normalised to PEM. */
export const certificates: TextField = text((value) => readCertificates(value).join(""));
