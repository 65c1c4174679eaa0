import { X509Certificate } from "node:crypto";
import { decodeBase64 } from "../basics/bytes";
import { refuse } from "../basics/problems";
import { text } from "./fields";
import type { TextField } from "./fields";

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
