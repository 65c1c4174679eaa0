import { isUtf8 } from "node:buffer";
import { closeSync, openSync, readSync } from "node:fs";
import { decode } from "whatwg-encoding";
import { MAX_FILE_BYTES, MIB } from "../basics/limits";
import { messageOf, SpecError } from "../basics/problems";

const STANDARD_INPUT = 0;
const CHUNK_BYTES = 64 * 1024;

export function refuseFile(file: string, message: string): never {
  throw new SpecError([{ path: [], file, message }]);
}

function readUpTo(descriptor: number, maxBytes: number): Buffer {
  const chunks: Buffer[] = [];
  for (let total = 0; total <= maxBytes;) {
    const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
    const count = readSync(descriptor, chunk);
    if (count === 0) break;
    chunks.push(Buffer.from(chunk.subarray(0, count)));
    total += count;
  }
  return Buffer.concat(chunks);
}

/** Reads a file, or standard input for `-`. Counts as it goes, because a pipe has no size. */
export function readBytes(file: string, maxBytes: number = MAX_FILE_BYTES): Buffer {
  let descriptor = STANDARD_INPUT;
  let bytes: Buffer;
  try {
    if (file !== "-") descriptor = openSync(file, "r");
    bytes = readUpTo(descriptor, maxBytes);
  } catch (error) {
    return refuseFile(file, `cannot be read (${messageOf(error).replace(/,.*/s, "")})`);
  } finally {
    if (descriptor !== STANDARD_INPUT) closeSync(descriptor);
  }
  return bytes.length > maxBytes ? refuseFile(file, `is larger than the limit of ${maxBytes / MIB} MiB`) : bytes;
}

export function readText(file: string): string {
  return decodeText(readBytes(file), file);
}

/** The decoder never fails: it replaces or drops what is damaged. So the text must account for every byte. */
function isIntact(text: string, bytes: Buffer): boolean {
  if (/[\0\p{Surrogate}]/u.test(text)) return false;
  if (isUtf8(bytes)) return true;
  const utf16 = Buffer.from(`\ufeff${text}`, "utf16le");
  return bytes.equals(utf16) || bytes.equals(utf16.swap16());
}

/** Reads UTF-8, or UTF-16 with a byte-order mark. */
export function decodeText(bytes: Buffer, file: string): string {
  const text = decode(bytes, "UTF-8");
  return isIntact(text, bytes) ? text : refuseFile(file, "is not UTF-8 text; save it as UTF-8");
}
