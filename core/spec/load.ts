import { dirname, resolve } from "node:path";
import { decodeText, readBytes } from "../input/read";
import { YamlDocument } from "../input/yaml";
import type { ScalarRule } from "../input/yaml";
import { planNode } from "../plan/plan-node";
import type { NodePlan } from "../plan/plan-node";
import { formatField, startsWith } from "../problems";
import { mapTree } from "../tree";
import { specJsonSchema, stepInto } from "./json-schema";
import type { Spec } from "./schema";

/** What 0644, 0640, 0400, 0777, 0555 and 0500 become after a trip through a YAML 1.1 tool. */
const DECIMAL_MODES: ReadonlySet<string> = new Set(["420", "416", "256", "511", "365", "320"]);

/** An unquoted scalar is the text that was typed, except where the schema wants another type. */
function specScalarRule(): ScalarRule {
  const root = specJsonSchema();
  return (typed, resolved, path) => {
    if (startsWith(path, ["provisioner", "extraConfig"]) && path.length > 2) {
      // 1.30 and 0644 would not survive as numbers.
      return typeof resolved === "number" && String(resolved) !== typed ? typed : resolved;
    }
    const parent = path.at(-2);
    if (resolved === null) return parent === "labels" || parent === "kubeletFlags" ? typed : undefined;
    // Left as a number, it is refused with the advice to write octal text.
    if (formatField(path).endsWith("].permissions") && DECIMAL_MODES.has(typed)) return resolved;
    const schemas = path.reduce((found, step) => found.flatMap((schema) => stepInto(schema, step)), [root]);
    return schemas.some(({ type }) => type === "boolean" || type === "integer") ? resolved : typed;
  };
}

function anchorPaths(input: unknown, folder: string): unknown {
  return mapTree(input, (value, path) =>
    typeof value === "string" && value !== "" && /^(hotfix\.path|files\[\d+\]\.source)$/.test(formatField(path))
      ? resolve(folder, value)
      : value,
  );
}

/** Plans a spec file and hands the plan to `use`. Problems and warnings get their lines. */
export function withSpecFile<T>(file: string, use: (plan: NodePlan) => T, bytes: Buffer = readBytes(file)): T {
  const document = new YamlDocument(decodeText(bytes, file), file, specScalarRule());
  return document.interpret((value) => {
    const plan = planNode(anchorPaths(value, dirname(file)));
    return use({ ...plan, warnings: plan.warnings.map((warning) => document.locate(warning)) });
  });
}

/**
 * Reads and validates a YAML or JSON spec. Its `source` and `hotfix` paths come back absolute.
 * @throws SpecError with every problem, each with its field and line
 */
export function loadSpec(path: string): Spec {
  return withSpecFile(path, (plan) => plan.spec);
}
