import { isUtf8 } from "node:buffer";
import { createHash } from "node:crypto";
import { gunzipSync } from "node:zlib";
import { constants, Deflate } from "pako";
import { MIB } from "./limits";
import { refuse } from "./problems";

export function sha256(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex");
}

/**
 * Node's own zlib gives other bytes on other platforms and releases; pako is pinned. Each part gets
 * code tables of its own, which pays when the parts are different kinds of text.
 */
export function gzip(...parts: readonly (string | Uint8Array)[]): Buffer {
  const deflate = new Deflate({ level: 9, gzip: true });
  parts.forEach((part, index) => deflate.push(part, index < parts.length - 1 ? constants.Z_BLOCK : constants.Z_FINISH));
  return Buffer.from(deflate.result);
}

export function isGzip(content: Uint8Array): boolean {
  return content[0] === 0x1f && content[1] === 0x8b;
}

export function gunzip(content: Uint8Array, maxBytes: number): Buffer {
  try {
    return gunzipSync(content, { maxOutputLength: maxBytes });
  } catch (error) {
    const isTooLarge = error instanceof RangeError;
    return refuse(isTooLarge ? `inflates to more than ${maxBytes / MIB} MiB` : "is not whole gzip data");
  }
}

/** Node's decoder skips what it does not understand; this one gives up instead. */
export function decodeBase64(text: string): Buffer | undefined {
  const compact = text.replace(/\s+/g, "");
  const bytes = Buffer.from(compact, "base64");
  return bytes.toString("base64").replace(/=+$/, "") === compact.replace(/={1,2}$/, "") ? bytes : undefined;
}

export function isText(content: Uint8Array): boolean {
  return isUtf8(content) && !content.includes(0);
}

/** Orders by code unit, because `localeCompare` differs between machines. */
export function compareText(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}
