// The `encoding` of a cloud-config's `write_files`, in each of cloud-init's spellings.
import { z } from "zod";
import { decodeBase64, gunzip } from "../basics/bytes";
import { MAX_FILE_BYTES } from "../basics/limits";
import { refuse } from "../basics/problems";

const ENCODINGS = [
  "",
  "text/plain",
  "base64",
  "b64",
  "gzip",
  "gz",
  "gzip+base64",
  "gzip+b64",
  "gz+base64",
  "gz+b64",
] as const;

export const encoding = z.enum(ENCODINGS, "must be base64, gzip or gzip+base64, or left out").optional();

export function decodeContent(content: string | Uint8Array, name: z.output<typeof encoding> = ""): Buffer {
  const given = Buffer.from(content);
  const bytes = name.endsWith("64") ? (decodeBase64(given.toString()) ?? refuse("is not base64")) : given;
  return name.startsWith("gz") ? gunzip(bytes, MAX_FILE_BYTES) : bytes;
}
