// The only way in which compiling reaches the disk.
import { dirname, resolve } from "node:path";
import { derive } from "../basics/marks";
import { memoise } from "../basics/memoise";
import { formatField, refuse, startsWith } from "../basics/problems";
import type { FieldPath } from "../basics/problems";
import { mapTree } from "../basics/tree";
import { loadHotfix } from "../hotfix/select";
import type { HotfixSource } from "../hotfix/select";
import { jsonSchemaOf, schemasAt } from "../input/json-schema";
import { decodeText } from "../input/encoding";
import { readBytes } from "../input/read";
import { YamlDocument } from "../input/yaml";
import type { ScalarRule } from "../input/yaml";
import { isUrl } from "../spec/fields";
import type { FileSpec } from "../spec/files";
import type { Layer } from "../spec/layers";
import { specSchema } from "../spec/schema";

/** What 0644, 0640, 0400, 0777, 0555 and 0500 become after a trip through a YAML 1.1 tool. */
const DECIMAL_MODES: ReadonlySet<string> = new Set(["420", "416", "256", "511", "365", "320"]);

/** No schema takes this, so the field is refused with its own advice. */
const LEFT_EMPTY = Symbol("left empty");

/** These hold another program's fields, whose types our schema does not know. */
const FREE_FORM: readonly FieldPath[] = [
  ["provisioner", "extraConfig"],
  ["contract", "kubeletConfig"],
  ["cloudConfig"],
  ["ignition"],
];

/** YAML reads both `null` and nothing at all as null. Only the first takes something out. */
function readNull(typed: string, path: FieldPath): unknown {
  if (typed !== "") return null;
  const parent = path.at(-2);
  if (parent === "labels") return "";
  const needsValue =
    parent === "kubeletFlags" || parent === "sysctls" || (path[1] === "kubeletConfig" && path.length > 2);
  return needsValue ? LEFT_EMPTY : undefined;
}

/** cloud-init reads YAML 1.1, which has more words for true and false, and lets a number have underscores. */
function readForCloudInit(typed: string, resolved: unknown): unknown {
  if (/^(yes|on|no|off)$/i.test(typed)) return /^(yes|on)$/i.test(typed);
  return /^[1-9]\d*(_\d+)+$/.test(typed) ? Number(typed.replaceAll("_", "")) : resolved;
}

/** An unquoted scalar is the text that was typed, except where the schema wants another type. */
function specScalarRule(): ScalarRule {
  const root = jsonSchemaOf(specSchema);
  return (typed, resolved, path) => {
    if (path[0] === "cloudConfig" && path.length > 1 && typeof resolved !== "number")
      return readForCloudInit(typed, resolved);
    // A switch is no value for a sysctl, and is refused as one.
    if (typeof resolved === "string" || (path[0] === "sysctls" && typeof resolved === "boolean")) return resolved;
    if (resolved === null && !(startsWith(path, ["provisioner", "extraConfig"]) && path.length > 2))
      return readNull(typed, path);
    if (FREE_FORM.some((field) => startsWith(path, field) && path.length > field.length)) {
      // 1.30 and 0644 would not survive as numbers.
      return typeof resolved === "number" && String(resolved) !== typed ? typed : resolved;
    }
    // Left as a number, it is refused with the advice to write octal text.
    if (formatField(path).endsWith("].permissions") && DECIMAL_MODES.has(typed)) return resolved;
    return schemasAt(root, path).some(({ type }) => type === "boolean" || type === "integer") ? resolved : typed;
  };
}

function anchorPaths(input: unknown, folder: string): unknown {
  return mapTree(input, (value, path) =>
    typeof value === "string" &&
    value !== "" &&
    !isUrl(value) &&
    /^(hotfix\.path|files\[\d+\]\.source|extends\[\d+\])$/.test(formatField(path))
      ? resolve(folder, value)
      : value,
  );
}

export function readSpecFile(file: string, bytes: Buffer = readBytes(file)): Layer {
  const document = new YamlDocument(decodeText(bytes), file, specScalarRule());
  return {
    value: anchorPaths(document.value, dirname(file)),
    secretPaths: [],
    locate: (problem) => document.locate(problem),
  };
}

export interface Sources {
  file(path: string): Buffer;
  hotfix(path: string): HotfixSource;
  spec(path: string): Layer;
}

/** Reads each path once, so that all plans made from one spec agree. */
export function diskSources(): Sources {
  return {
    file: memoise((path) => readBytes(resolve(path))),
    hotfix: memoise(loadHotfix),
    spec: memoise((path) => readSpecFile(path)),
  };
}

export function readContent({ content, source }: FileSpec, sources: Sources): Buffer {
  if (source === undefined) return Buffer.from(content ?? refuse("needs content or source"));
  if (content !== undefined) refuse("has both content and source; keep one");
  const read = derive([source], () => sources.file(source));
  return typeof read === "string" ? Buffer.from(read) : read;
}
