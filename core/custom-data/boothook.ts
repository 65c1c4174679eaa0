// For cloud-init: a boothook, which runs earliest. cloud-init cuts the first line before it runs the rest.
// With the user's own cloud-config, the two are the parts of a MIME archive.
import { gunzip, gzip, isGzip, sha256 } from "../basics/bytes";
import { MAX_BOOT_SCRIPT_BYTES } from "../basics/limits";
import { isJinja } from "../input/user-data";
import type { BootScript, Unwrapped } from "./boot-script";

const FIRST_LINE = "#cloud-boothook\n";
const ARCHIVE = /^Content-Type: multipart\/mixed; boundary="(aks-bootstrap-[\da-f]+)"\n/;
const IN_BASE64 = "Content-Transfer-Encoding: base64\n";

/** cloud-init's releases differ in how they read bytes that are not ASCII, but for those in base64. */
function cloudConfigPart(text: string): string {
  const type = `Content-Type: text/${isJinja(text) ? "jinja2" : "cloud-config"}; charset="utf-8"\n`;
  return /^[ -~\t\n]*$/.test(text)
    ? `${type}\n${text}`
    : `${type}${IN_BASE64}\n${Buffer.from(text).toString("base64").replace(/.{76}/g, "$&\n")}`;
}

export function wrapInBoothook([code, plan]: BootScript, cloudConfig: string | undefined): Buffer {
  if (cloudConfig === undefined) return gzip(FIRST_LINE + code, plan);
  // No text holds its own digest.
  const boundary = `aks-bootstrap-${sha256(plan + cloudConfig).slice(0, 24)}`;
  const header = `Content-Type: multipart/mixed; boundary="${boundary}"\nMIME-Version: 1.0\n`;
  return gzip(
    `${header}\n--${boundary}\nContent-Type: text/cloud-boothook\n\n${FIRST_LINE}${code}`,
    `${plan}\n--${boundary}\n${cloudConfigPart(cloudConfig)}\n--${boundary}--\n`,
  );
}

function bodyOf(part: string): string {
  const start = part.indexOf("\n\n") + 2;
  return part.slice(0, start).includes(IN_BASE64)
    ? Buffer.from(part.slice(start), "base64").toString()
    : part.slice(start);
}

export function unwrapBoothook(data: Buffer): Unwrapped | undefined {
  const text = (isGzip(data) ? gunzip(data, MAX_BOOT_SCRIPT_BYTES) : data).toString("latin1");
  const boundary = ARCHIVE.exec(text)?.[1];
  const [boothook = "", userData] = boundary ? text.split(`\n--${boundary}`).slice(1, -1).map(bodyOf) : [text];
  return boothook.startsWith(FIRST_LINE) ? { script: boothook.slice(FIRST_LINE.length), userData } : undefined;
}
