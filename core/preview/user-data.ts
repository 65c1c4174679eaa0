// The user's own cloud-config or Ignition config, as people read it. Nobody has marked its secrets, so it is
// parsed, and what each field is says whether it shows.
import { unescape } from "node:querystring";
import { gunzip, isGzip, isText } from "../basics/bytes";
import { toYaml } from "../basics/formats";
import { MAX_FILE_BYTES } from "../basics/limits";
import { showMarks } from "../basics/marks";
import { unlessRefused } from "../basics/problems";
import { isSecretKey } from "../basics/secret-text";
import { MASK } from "../basics/token";
import { isRecord, mapTree } from "../basics/tree";
import { readUserData } from "../input/user-data";
import type { Masker } from "./secrets";
import { showBinary } from "./show";

/** All that is beneath one of these is hidden. */
const SECRET_SECTIONS = /^(chpasswd|passwordHash|httpHeaders|headers|keyFile|activation[-_]key|ssh_keys|wireguard)$/;
const DATA_URL = /^data:[^,]*?(;base64)?,(.*)$/s;

/** An Ignition config may hold others, which may hold more. */
const MAX_NESTING = 3;

function showBytes(bytes: Buffer, showText: Masker): string {
  const content = (isGzip(bytes) && unlessRefused(() => gunzip(bytes, MAX_FILE_BYTES))) || bytes;
  return isText(content) ? showText(content.toString()) : showBinary(content);
}

/** A file that not everyone may read is taken for a secret. cloud-init reads text as octal. */
function isPrivate({ permissions, mode = permissions }: Record<string, unknown>): boolean {
  const bits = typeof mode === "string" ? parseInt(mode.replace("0o", ""), 8) : mode;
  return typeof bits === "number" && (bits & 0o004) === 0;
}

function openFile(file: Record<string, unknown>): Record<string, unknown> {
  const { content, encoding } = file;
  if (isPrivate(file)) {
    const hidden = Object.keys(file).filter((key) => /^(contents?|append|source)$/.test(key) && file[key] !== true);
    return { ...file, ...Object.fromEntries(hidden.map((key) => [key, MASK])) };
  }
  const isBase64 = typeof encoding === "string" && encoding.trim().endsWith("64");
  const isEncoded = isBase64 && (typeof content === "string" || content instanceof Uint8Array);
  return isEncoded ? { ...file, content: Buffer.from(Buffer.from(content).toString(), "base64") } : file;
}

export function showUserData(text: string, mask: Masker, nesting: number = 0): string {
  const config = nesting > MAX_NESTING ? undefined : unlessRefused(() => readUserData(text));
  if (config === undefined) return "[not shown, because it cannot be read]";
  const showText: Masker = (each) => mask(showMarks(each));
  const shown = mapTree(config, (value, path) => {
    const key = String(path.at(-1));
    if (SECRET_SECTIONS.test(key) || (isSecretKey(key) && (typeof value === "string" || typeof value === "number")))
      return MASK;
    // A command with an unquoted colon in it is a key.
    if (isRecord(value))
      return Object.fromEntries(
        Object.entries("path" in value ? openFile(value) : value).map(([name, item]) => [showText(name), item]),
      );
    if (value instanceof Uint8Array) return showBytes(Buffer.from(value), showText);
    if (typeof value !== "string") return value;
    const [, isBase64, data] = DATA_URL.exec(value) ?? [];
    if (data === undefined) return showText(value);
    const isConfig = path[0] === "ignition" && path[1] === "config";
    const bytes = Buffer.from(unescape(data), isBase64 ? "base64" : "utf8");
    return showBytes(bytes, isConfig ? (inner) => showUserData(inner, mask, nesting + 1) : showText);
  });
  return typeof shown === "string" ? shown : toYaml(shown);
}
