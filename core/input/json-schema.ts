// A schema as JSON Schema, which can be walked by a field's path.
import { z } from "zod";
import { memoiseFor } from "../basics/memoise";
import type { FieldPath } from "../basics/problems";
import { mapTree } from "../basics/tree";

export type JsonSchema = z.core.JSONSchema.JSONSchema;

/** The shape as it is written. Bytes have no JSON form, so they are left unconstrained. */
export const jsonSchemaOf: (schema: z.ZodType) => JsonSchema = memoiseFor((schema: z.ZodType) =>
  z.toJSONSchema(schema, { io: "input", target: "draft-7", unrepresentable: "any" }),
);

/** The schema itself, and each branch of its unions. */
export function alternativesOf(schema: JsonSchema): JsonSchema[] {
  return [schema, ...[...(schema.anyOf ?? []), ...(schema.oneOf ?? [])].flatMap(alternativesOf)];
}

/** The schemas that may apply one step down. */
export function stepInto(schema: JsonSchema, step: string | number): JsonSchema[] {
  return alternativesOf(schema)
    .map((each) => (typeof step === "number" ? each.items : (each.properties?.[step] ?? each.additionalProperties)))
    .flatMap((child) => (typeof child === "object" && !Array.isArray(child) ? [child] : []));
}

export function schemasAt(root: JsonSchema, path: FieldPath): JsonSchema[] {
  return path.reduce((found, step) => found.flatMap((schema) => stepInto(schema, step)), [root]);
}

/** A keyword's letter case makes no difference: `kind: AKS` is `kind: aks`. */
export function findKeyword<Keyword>(typed: string, keywords: readonly Keyword[]): Keyword | undefined {
  return keywords.find((keyword) => typeof keyword === "string" && keyword.toLowerCase() === typed.toLowerCase());
}

/** A copy of `input` with each keyword spelt as the schema spells it. */
export function respellKeywords(schema: z.ZodType, input: unknown): unknown {
  const root = jsonSchemaOf(schema);
  return mapTree(input, (value, path) => {
    if (typeof value !== "string") return value;
    const keywords = schemasAt(root, path).flatMap((field) => field.enum ?? [field.const]);
    return findKeyword(value, keywords) ?? value;
  });
}
