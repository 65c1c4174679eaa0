// The user's own cloud-config or Ignition config, as people read it. Nobody has marked its secrets, so it is
// parsed, and what each field is says whether it shows.
import { unescape } from "node:querystring";
import { gunzip, isGzip, isText, sha256 } from "../basics/bytes";
import { toYaml } from "../basics/formats";
import { MAX_FILE_BYTES } from "../basics/limits";
import { showMarks } from "../basics/marks";
import { collect } from "../basics/problems";
import { isSecretKey } from "../basics/secret-text";
import { MASK } from "../basics/token";
import { isRecord, mapTree } from "../basics/tree";
import { readUserData } from "../input/user-data";
import type { Masker } from "./secrets";

/** All that is beneath one of these is hidden. */
const SECRET_SECTIONS = /^(chpasswd|passwordHash|httpHeaders|headers|keyFile|activation[-_]key|ssh_keys|wireguard)$/;
const DATA_URL = /^data:[^,]*?(;base64)?,(.*)$/s;

function showBytes(bytes: Buffer, mask: Masker): string {
  const content = (isGzip(bytes) && collect([], [], () => gunzip(bytes, MAX_FILE_BYTES))) || bytes;
  return isText(content) ? mask(content.toString()) : `[binary, ${content.length} bytes, sha256 ${sha256(content)}]`;
}

/** A file that not everyone may read is taken for a secret. cloud-init reads text as octal. */
function isPrivate({ permissions, mode = permissions }: Record<string, unknown>): boolean {
  const bits = typeof mode === "string" ? parseInt(mode.replace("0o", ""), 8) : mode;
  return typeof bits === "number" && (bits & 0o004) === 0;
}

function openFile(file: Record<string, unknown>): Record<string, unknown> {
  const { content, encoding } = file;
  if (isPrivate(file)) {
    return Object.fromEntries(
      Object.entries(file).map(([key, value]) => [
        key,
        /^(contents?|append|source)$/.test(key) && value !== true ? MASK : value,
      ]),
    );
  }
  const isEncoded = typeof content === "string" && typeof encoding === "string" && encoding.trim().endsWith("64");
  return isEncoded ? { ...file, content: Buffer.from(content, "base64") } : file;
}

export function showUserData(text: string, mask: Masker): string {
  const config = collect([], [], () => readUserData(text));
  if (config === undefined) return "[not shown, because it cannot be read as YAML]";
  const shown = mapTree(config, (value, path) => {
    const key = String(path.at(-1));
    if (SECRET_SECTIONS.test(key) || (isSecretKey(key) && (typeof value === "string" || typeof value === "number")))
      return MASK;
    if (isRecord(value) && "path" in value) return openFile(value);
    if (value instanceof Uint8Array) return showBytes(Buffer.from(value), mask);
    if (typeof value !== "string") return value;
    const [, isBase64, data] = DATA_URL.exec(value) ?? [];
    return data === undefined
      ? mask(showMarks(value))
      : showBytes(Buffer.from(unescape(data), isBase64 ? "base64" : "utf8"), mask);
  });
  return typeof shown === "string" ? shown : toYaml(shown);
}
