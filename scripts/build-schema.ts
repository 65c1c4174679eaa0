// Writes the JSON Schema, with each field's doc comment as its description.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import ts from "typescript";
import { isRecord } from "../core/basics/tree";
import { jsonSchemaOf, stepInto } from "../core/input/json-schema";
import type { JsonSchema } from "../core/input/json-schema";
import { specSchema } from "../core/spec/schema";

/** YAML reads these as numbers when they are unquoted, and an editor must not object: we read what was typed. */
const MAY_LOOK_NUMERIC: ReadonlySet<string> = new Set(["kubernetesVersion", "permissions"]);

/** The branches of a union that stand for `type`. Those of `provisioner` share names, and differ in their `kind`. */
function branchesFor(checker: ts.TypeChecker, type: ts.Type, schema: JsonSchema): JsonSchema[] {
  const property = type.getProperty("kind");
  const kind = property && checker.getTypeOfSymbol(property);
  if (!schema.oneOf || !kind?.isStringLiteral()) return [schema];
  return schema.oneOf.filter((branch) => stepInto(branch, "kind")[0]?.const === kind.value);
}

function describe(checker: ts.TypeChecker, type: ts.Type, schemas: readonly JsonSchema[]): void {
  for (const member of type.isUnion() ? type.types : [type]) {
    if (schemas.length === 0 || !(member.flags & ts.TypeFlags.Object)) continue;
    const branches = schemas.flatMap((schema) => branchesFor(checker, member, schema));
    const below = (step: string | number): JsonSchema[] => branches.flatMap((branch) => stepInto(branch, step));
    const isList = checker.isArrayType(member);
    const item = isList ? member.getNumberIndexType() : member.getStringIndexType();
    if (item) {
      describe(checker, item, below(isList ? 0 : "any key"));
      continue;
    }
    for (const property of member.getProperties()) {
      const defaults = property.getJsDocTags(checker).map((tag) => `Default: ${ts.displayPartsToString(tag.text)}.`);
      const text = [ts.displayPartsToString(property.getDocumentationComment(checker)), ...defaults].join(" ");
      const fields = below(property.name);
      for (const field of fields) {
        field.description ??= text.replace(/\s+/g, " ");
        if (MAY_LOOK_NUMERIC.has(property.name)) Object.assign(field, { type: ["string", "number"] });
      }
      describe(checker, checker.getTypeOfSymbol(property), fields);
    }
  }
}

function forEditors(key: string, value: unknown): unknown {
  // A strict validator refuses a keyword that it does not know.
  if (key === "role") return undefined;
  // Bytes, which only TypeScript can give, show up as an empty alternative that would accept anything.
  return key === "anyOf" && Array.isArray(value) ? value.filter((each) => JSON.stringify(each) !== "{}") : value;
}

/** In a layer every field may be left out, or be null. */
function forLayers(key: string, value: unknown): unknown {
  if (key === "required" && Array.isArray(value)) return undefined;
  const orNull = (field: unknown): unknown => ({ anyOf: [field, { type: "null" }] });
  if (key === "additionalProperties" && isRecord(value)) return orNull(value);
  if (key === "properties" && isRecord(value))
    return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, orNull(field)]));
  // With no required `kind`, more than one provisioner may fit.
  return isRecord(value) && value.oneOf ? { ...value, oneOf: undefined, anyOf: value.oneOf } : value;
}

export function writeJsonSchema(top: string): void {
  // From the declarations, which is what users' editors read too.
  const entry = join(top, "dist/core/spec/schema.d.ts");
  const program = ts.createProgram([entry], { strict: true, module: ts.ModuleKind.Node16, types: [] });
  const checker = program.getTypeChecker();
  const declaration = program
    .getSourceFile(entry)
    ?.statements.find((node) => ts.isTypeAliasDeclaration(node) && node.name.text === "SpecInput");
  if (!declaration) throw new Error(`${entry} does not declare SpecInput`);

  const schema = { title: "aks-bootstrap spec", ...structuredClone(jsonSchemaOf(specSchema)) };
  describe(checker, checker.getTypeAtLocation(declaration), [schema]);
  const whole = JSON.stringify(schema, forEditors, 2);
  writeFileSync(join(top, "dist/schema.json"), `${whole}\n`);
  writeFileSync(join(top, "dist/layer.schema.json"), `${JSON.stringify(JSON.parse(whole, forLayers), undefined, 2)}\n`);
}
