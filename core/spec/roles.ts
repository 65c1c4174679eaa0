// What a field is, beyond its type: whether it is secret, and whether it decides which files exist.
import type { z } from "zod";
import { mark } from "../basics/marks";
import { formatField, startsWith } from "../basics/problems";
import type { FieldPath } from "../basics/problems";
import { mapTree } from "../basics/tree";
import { alternativesOf, jsonSchemaOf, schemasAt } from "../input/json-schema";
import type { JsonSchema } from "../input/json-schema";

/**
 * - `secret` is hidden even when nobody marked it, and so is a `token`, but for its id.
 * - `structure` decides which files exist, so it shows even when it comes from a secret. So does any
 *   field that takes no text: a keyword, a number or a switch.
 * - `content` is a file's, or says where that is. If it comes from a secret, the file is a secret file.
 *
 * Any other field is hidden when it comes from a secret.
 */
type Role = "secret" | "token" | "structure" | "content";

export function withRole<Schema extends z.ZodType>(role: Role, schema: Schema): Schema {
  return schema.meta({ role });
}

function fieldsAt(schema: z.ZodType, path: FieldPath): JsonSchema[] {
  return schemasAt(jsonSchemaOf(schema), path).flatMap(alternativesOf);
}

export function hasRole(schema: z.ZodType, path: FieldPath, role: Role): boolean {
  return fieldsAt(schema, path).some((field) => field.role === role);
}

/** The first keyword that the field takes, if it takes a choice of them. */
export function keywordAt(schema: z.ZodType, path: FieldPath): unknown {
  return fieldsAt(schema, path).flatMap((field) => field.enum ?? [])[0];
}

/** Whether the field takes any text, and so a mark. What lies inside free-form JSON has no schema, and does. */
export function takesText(schema: z.ZodType, path: FieldPath): boolean {
  const fields = fieldsAt(schema, path);
  const isText = ({ type = "string", anyOf, oneOf, ...rest }: JsonSchema): boolean =>
    [type].flat().includes("string") && !anyOf && !oneOf && !("enum" in rest) && !("const" in rest);
  return fields.length === 0 || fields.some(isText);
}

interface Masked {
  /** The input, with a mark in place of each secret. */
  readonly masked: unknown;
  /** What the marks stand for, by field. */
  readonly secrets: Readonly<Record<string, string>>;
}

/** `secretPaths` are the fields that came from secrets. All that is beneath one is secret too. */
export function maskInput(schema: z.ZodType, input: unknown, secretPaths: readonly FieldPath[]): Masked {
  const secrets: Record<string, string> = {};
  let serial = 0;
  const masked = mapTree(input, (value, path) => {
    if (typeof value !== "string" && typeof value !== "number" && typeof value !== "boolean") return value;
    const is = (role: Role): boolean => hasRole(schema, path, role);
    const isSecret = is("secret") || is("token") || secretPaths.some((secret) => startsWith(path, secret));
    if (!isSecret || is("structure") || is("content") || !takesText(schema, path)) return value;
    const [id = ""] = (is("token") && /^\s*[a-z0-9]{6}\./.exec(String(value))) || [];
    secrets[formatField(path)] = String(value).slice(id.length);
    return id.trim() + mark("secret", serial++);
  });
  return { masked, secrets };
}
