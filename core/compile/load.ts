import { dirname, resolve } from "node:path";
import { jsonSchemaOf, schemasAt } from "../input/json-schema";
import { decodeText, readBytes } from "../input/read";
import { YamlDocument } from "../input/yaml";
import type { ScalarRule } from "../input/yaml";
import { isUrl } from "../spec/fields";
import { compile } from "./compile";
import type { CompiledSpec } from "./compile";
import { formatField, startsWith } from "../basics/problems";
import type { FieldPath } from "../basics/problems";
import { mapTree } from "../basics/tree";
import { specSchema } from "../spec/schema";
import type { Spec } from "../spec/schema";

/** What 0644, 0640, 0400, 0777, 0555 and 0500 become after a trip through a YAML 1.1 tool. */
const DECIMAL_MODES: ReadonlySet<string> = new Set(["420", "416", "256", "511", "365", "320"]);

/** No schema takes this, so the field is refused with its own advice. */
const LEFT_EMPTY = Symbol("left empty");

/** YAML reads both `null` and nothing at all as null. Only the first takes a label or a flag out. */
function readNull(typed: string, path: FieldPath): unknown {
  const parent = path.at(-2);
  if (parent !== "labels" && parent !== "kubeletFlags") return undefined;
  if (typed !== "") return null;
  return parent === "labels" ? "" : LEFT_EMPTY;
}

/** An unquoted scalar is the text that was typed, except where the schema wants another type. */
function specScalarRule(): ScalarRule {
  const root = jsonSchemaOf(specSchema);
  return (typed, resolved, path) => {
    if (startsWith(path, ["provisioner", "extraConfig"]) && path.length > 2) {
      // 1.30 and 0644 would not survive as numbers.
      return typeof resolved === "number" && String(resolved) !== typed ? typed : resolved;
    }
    if (resolved === null) return readNull(typed, path);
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
    /^(hotfix\.path|files\[\d+\]\.source)$/.test(formatField(path))
      ? resolve(folder, value)
      : value,
  );
}

/** Compiles a spec file and hands the result to `use`. Problems and warnings get their lines. */
export function withSpecFile<T>(file: string, use: (compiled: CompiledSpec) => T, bytes: Buffer = readBytes(file)): T {
  const document = new YamlDocument(decodeText(bytes, file), file, specScalarRule());
  return document.interpret((value) => {
    const compiled = compile(anchorPaths(value, dirname(file)));
    return use({ ...compiled, warnings: compiled.warnings.map((warning) => document.locate(warning)) });
  });
}

/**
 * Reads and validates a YAML or JSON spec. Its `source` and `hotfix` paths come back absolute.
 * @throws SpecError with every problem, each with its field and line
 */
export function loadSpec(path: string): Spec {
  return withSpecFile(path, ({ spec }) => spec);
}
