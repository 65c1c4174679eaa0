// Turns the spec's JSON Schema into docs/reference.md, with a table for each kind of object.
import { stepInto } from "../core/input/json-schema";
import type { JsonSchema } from "../core/input/json-schema";

const INTRODUCTION = `# The spec's reference

<!-- Generated from the doc comments in core/spec/. docs/architecture.md says how to update it. -->

This page lists every field of a [spec](spec.md). A field in bold is required. An optional field that names no default sets nothing.
`;

/** Each table, by the fields that it lists, so that an object which occurs twice is listed once. */
type Sections = Map<string, { readonly title: string; text: string }>;

function rowOf(schema: JsonSchema, name: string, path: string, sections: Sections): string {
  const [field = {}] = stepInto(schema, name);
  const label = schema.required?.includes(name) ? `**\`${name}\`**` : `\`${name}\``;
  const meaning = (field.description ?? "").replace(/ Default: none\.$/, "");
  if (meaning === "") throw new Error(`${path} needs a doc comment`);
  return `| ${label} | ${typeOf(field, path, sections)} | ${meaning} |\n`;
}

/** Adds the object's table, unless it is there already, and links to it. */
function linkToTable(schema: JsonSchema, path: string, sections: Sections): string {
  const key = JSON.stringify(schema.properties);
  const kind = stepInto(schema, "kind")[0]?.const;
  const section = sections.get(key) ?? { title: kind ? `${path} (${String(kind)})` : path, text: "" };
  if (!sections.has(key)) {
    sections.set(key, section);
    const rows = Object.keys(schema.properties ?? {}).map((name) =>
      rowOf(schema, name, path ? `${path}.${name}` : name, sections),
    );
    section.text = `| field | type | meaning |\n|---|---|---|\n${rows.join("")}`;
  }
  const anchor = section.title.toLowerCase().replace(/[.()]/g, "").replaceAll(" ", "-");
  return `[${String(kind ?? "object")}](#${anchor})`;
}

function typeOf(schema: JsonSchema, path: string, sections: Sections): string {
  const alternatives = schema.anyOf ?? schema.oneOf;
  if (alternatives) return alternatives.map((each) => typeOf(each, path, sections)).join(" or ");
  const values = schema.const === undefined ? schema.enum : [schema.const];
  if (values) return values.map((value) => `\`${String(value)}\``).join(", ");
  if (schema.properties) return linkToTable(schema, path, sections);
  if (schema.type !== "array" && schema.type !== "object") return [schema.type ?? "any"].flat().join(" or ");
  const isList = schema.type === "array";
  const [item = {}] = stepInto(schema, isList ? 0 : "any key");
  return `${isList ? "list" : "map"} of ${typeOf(item, path, sections)}`;
}

export function referenceOf(schema: JsonSchema): string {
  const sections: Sections = new Map();
  linkToTable(schema, "", sections);
  const tables = [...sections.values()].map(({ title, text }) => (title ? `## ${title}\n\n${text}` : text));
  return [INTRODUCTION, ...tables].join("\n");
}
