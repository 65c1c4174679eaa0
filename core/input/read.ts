import { closeSync, openSync, readSync } from "node:fs";
import { MAX_FILE_BYTES, MIB } from "../basics/limits";
import { messageOf, SpecError } from "../basics/problems";
import { decodeText } from "./encoding";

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
  return decodeText(readBytes(file));
}
