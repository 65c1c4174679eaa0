// A keyword's letter case makes no difference: `kind: AKS` is `kind: aks`.
import type { z } from "zod";
import { mapTree } from "../basics/tree";
import { jsonSchemaOf, schemasAt } from "./json-schema";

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
