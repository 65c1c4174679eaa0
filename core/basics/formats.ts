// The text formats that node files are written in, and URLs.
import { Document, visit } from "yaml";
import { derive } from "./marks";
import { isRecord, mapTree, sortKeys } from "./tree";

/** Text that YAML 1.1 and 1.2 both read as text. Anything else is quoted. */
const PLAIN = /^(?!(y|n|yes|no|on|off|true|false|null|e[-+]?\d+)$)[a-z/][\w./-]*(:[\w./-]+)*$/i;

export function toYaml(value: unknown): string {
  const document = new Document(value, { aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_key, node): void {
      if (typeof node.value !== "string" || PLAIN.test(node.value)) return;
      node.type = node.value.endsWith("\n") ? "BLOCK_LITERAL" : "QUOTE_DOUBLE";
    },
  });
  return document.toString({ lineWidth: 0 });
}

/** Keys are sorted, so the order in which a spec gave them does not matter. */
export function toJson(value: unknown): string {
  const sorted = mapTree(value, (item) => (isRecord(item) ? sortKeys(item) : item));
  return `${JSON.stringify(sorted, undefined, 2)}\n`;
}

/** Returns nothing for text that is not JSON. The parser's message would quote the text, which may be secret. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function toLines(...lines: readonly string[]): string {
  return lines.map((line) => `${line}\n`).join("");
}

export function toBase64(text: string): string {
  return derive([text], () => Buffer.from(text).toString("base64"));
}

export function shellQuote(text: string): string {
  return `'${text.replaceAll("'", String.raw`'\''`)}'`;
}

export function withArguments(args: readonly string[], script: string): string {
  return `set -- ${args.map(shellQuote).join(" ")}\n${script}`;
}

/** Splits a URL so that a name can be added to its path. The base has no final `/`, and the query keeps its `?`. */
export function splitQuery(url: string): { base: string; query: string | undefined } {
  const [, base = "", query] = /^([^?]*?)\/*(\?.*)?$/.exec(url) ?? [];
  return { base, query };
}
