import { z } from "zod";
import { specSchema } from "./schema";

export type JsonSchema = z.core.JSONSchema.JSONSchema;

/** The spec's shape as it is written. Bytes have no JSON form, so they are left unconstrained. */
export function specJsonSchema(): JsonSchema {
  return z.toJSONSchema(specSchema, { io: "input", target: "draft-7", unrepresentable: "any" });
}

/** The schemas that may apply one step down, through any unions. */
export function stepInto(schema: JsonSchema, step: string | number): JsonSchema[] {
  const alternatives = [...(schema.anyOf ?? []), ...(schema.oneOf ?? [])];
  const child = typeof step === "number" ? schema.items : (schema.properties?.[step] ?? schema.additionalProperties);
  const isSchema = typeof child === "object" && !Array.isArray(child);
  return [...(isSchema ? [child] : []), ...alternatives.flatMap((alternative) => stepInto(alternative, step))];
}
