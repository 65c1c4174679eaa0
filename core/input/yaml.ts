// Reads YAML or JSON within bounds, keeping scalars as they were typed. Aliases, merges and duplicate keys are handled
// here: the library's take quadratic time, know no paths, and bound neither characters nor what a merge copies.
import { Composer, isAlias, isMap, isScalar, isSeq, Lexer, LineCounter, Parser, visit } from "yaml";
import type { Alias, CST, Node, Pair, ParsedNode, Scalar, YAMLMap } from "yaml";
import { decodeBase64 } from "../basics/bytes";
import { MAX_FILE_BYTES, MAX_PLAN_BYTES, MAX_YAML_DEPTH, MAX_YAML_ITEMS, MIB } from "../basics/limits";
import { changeProblems, formatField, SpecError } from "../basics/problems";
import type { FieldPath, Problem } from "../basics/problems";
import { readText } from "./read";

/** Gives an unquoted scalar its value: `typed` is its text, and `resolved` what YAML makes of it. */
export type ScalarRule = (typed: string, resolved: unknown, path: FieldPath) => unknown;

/** What text in another encoding turns into. The library would let both through to a node. */
const DAMAGED = /[\0\ufffd]/;
const NOT_UTF8 = "is not UTF-8 text (it has a NUL or U+FFFD); save it as UTF-8, and retype what was damaged";

const asTyped: ScalarRule = (typed, resolved) => (resolved === null ? undefined : typed);
const isMerge = ({ key }: Pair): boolean => isScalar(key) && key.type === "PLAIN" && key.source === "<<";
const isParsed = (node: Node | undefined): node is ParsedNode => Boolean(node?.range);

/** Names what pasting from a web page leaves behind. The library's message is cut before it quotes the text. */
function explain(message: string, text: string): string {
  if (text.trimStart().startsWith("```")) return "it starts with a Markdown fence; remove the ``` lines";
  const hint = "; the file has a non-breaking space, which YAML does not take for a space";
  return message.replace(/: .*| \\.*/s, "") + (text.includes("\u00a0") ? hint : "");
}

export class YamlDocument {
  readonly value: unknown;
  private readonly lines: LineCounter = new LineCounter();
  private readonly offsets: Map<string, number> = new Map();
  private readonly aliased: Map<Node, Node | undefined> = new Map();
  private items: number = 0;
  private characters: number = 0;

  constructor(
    text: string,
    private readonly file: string,
    private readonly scalarRule: ScalarRule = asTyped,
  ) {
    this.value = this.convert(this.compose(text.replace(/\r\n?/g, "\n")), []);
  }

  static read(file: string, scalarRule?: ScalarRule): YamlDocument {
    return new YamlDocument(readText(file), file, scalarRule);
  }

  /** Adds the file, and the line of the field or of the nearest one around it. */
  locate<Found extends Problem>(problem: Found): Found {
    const offsets = problem.path.map((_step, index) => this.offsets.get(formatField(problem.path.slice(0, index + 1))));
    const offset = offsets.findLast((found) => found !== undefined);
    return { ...problem, file: this.file, ...(offset !== undefined && { line: this.lines.linePos(offset).line }) };
  }

  /** Runs `work` on the document's value, and locates the problems that it throws. */
  interpret<T>(work: (value: unknown) => T): T {
    const locateAll = (problems: readonly Problem[]): Problem[] =>
      problems.map((problem) => this.locate(problem)).sort((a, b) => (a.line ?? 0) - (b.line ?? 0));
    return changeProblems(() => work(this.value), locateAll);
  }

  private refuseAt(offset: number, message: string, path: FieldPath = []): never {
    throw new SpecError([{ path, message, file: this.file, line: this.lines.linePos(offset).line }]);
  }

  /** Feeds the parser by hand, so as to stop before a hostile text has been built up in memory. */
  private *tokenize(text: string): Generator<CST.Token> {
    const parser = new Parser(this.lines.addNewLine);
    this.lines.addNewLine(0);
    let count = 0;
    for (const lexeme of new Lexer().lex(text)) {
      yield* parser.next(lexeme);
      if (parser.stack.length > MAX_YAML_DEPTH) this.refuseAt(parser.offset, `nests more than ${MAX_YAML_DEPTH} deep`);
      if (++count > MAX_YAML_ITEMS) this.refuseAt(parser.offset, `has more than ${MAX_YAML_ITEMS} YAML tokens`);
    }
    yield* parser.end();
  }

  private compose(text: string): ParsedNode | null {
    const line = text.split("\n").findIndex((each) => DAMAGED.test(each)) + 1;
    if (line > 0) throw new SpecError([{ path: [], message: NOT_UTF8, file: this.file, line }]);
    const documents = [...new Composer({ uniqueKeys: false, resolveKnownTags: false }).compose(this.tokenize(text))];
    const [error] = documents.flatMap((document) => document.errors);
    if (error) this.refuseAt(error.pos[0], `is not valid YAML: ${explain(error.message, text)}`);
    const [first, second] = documents.filter(({ contents }) => contents && contents.range[0] < contents.range[1]);
    if (second) this.refuseAt(second.range[0], "holds a second YAML document; keep one in a file");
    const anchors = new Map<string | undefined, Node>();
    visit(first ?? null, {
      Alias: (_key, alias) => void this.aliased.set(alias, anchors.get(alias.source)),
      Value: (_key, node) => void anchors.set(node.anchor, node),
    });
    return first?.contents ?? null;
  }

  private resolve(node: ParsedNode, path: FieldPath, depth: number): Exclude<ParsedNode, Alias> {
    if (++this.items > MAX_YAML_ITEMS || depth > MAX_YAML_DEPTH)
      this.refuseAt(node.range[0], "has aliases that expand too far");
    const target = isAlias(node) ? this.aliased.get(node) : node;
    if (isParsed(target) && !isAlias(target)) return target;
    return this.refuseAt(node.range[0], "is an alias with no anchor; quote a value that starts with *", path);
  }

  private convert(given: ParsedNode | null, path: FieldPath, depth: number = 0): unknown {
    if (given === null) return undefined;
    const node = this.resolve(given, path, depth);
    if (isMap(node)) return Object.fromEntries(this.entriesOf(node, path, depth + 1));
    if (!isSeq(node)) return this.convertScalar(node, path);
    return node.items.map((item, index) => {
      this.offsets.set(formatField([...path, index]), item.range[0]);
      return this.convert(item, [...path, index], depth + 1);
    });
  }

  /** Weakest first: a map's own entries beat merged ones, and an earlier merged map beats a later one. */
  private entriesOf(node: YAMLMap.Parsed, path: FieldPath, depth: number): [string, unknown][] {
    const merged = node.items.filter(isMerge).flatMap(({ key, value }) => {
      const source = value && this.resolve(value, path, depth);
      const maps = isSeq(source) ? source.items.map((item) => this.resolve(item, path, depth)) : [source];
      return maps.every((map) => isMap(map)) ? maps : this.refuseAt(key.range[0], "can only merge maps with <<", path);
    });
    const inherited = merged.reverse().flatMap((map) => this.entriesOf(map, path, depth + 1));
    const own = new Map<string, unknown>();
    for (const { key, value } of node.items.filter((pair) => !isMerge(pair))) {
      if (!isScalar(key))
        this.refuseAt(node.range[0], "has a key that is not text; quote text that starts with {", path);
      const field = [...path, key.source];
      if (own.has(key.source)) this.refuseAt(key.range[0], "is given twice; keep one", field);
      this.offsets.set(formatField(field), key.range[0]);
      own.set(key.source, this.convert(value, field, depth));
      if (value === null) this.items++;
    }
    return [...inherited, ...own];
  }

  private convertScalar(node: Scalar.Parsed, path: FieldPath): unknown {
    this.characters += node.source.length;
    if (this.characters > MAX_PLAN_BYTES + MAX_FILE_BYTES)
      this.refuseAt(node.range[0], `has aliases that take the plan past its limit of ${MAX_PLAN_BYTES / MIB} MiB`);
    const tag = node.tag?.replace("tag:yaml.org,2002:", "!!");
    if (tag === "!!binary") return decodeBase64(node.source) ?? this.refuseAt(node.range[0], "is not base64", path);
    if (tag && !/^!!(str|int|float|bool|null)$/.test(tag))
      this.refuseAt(node.range[0], "has a YAML tag; quote a value that starts with !", path);
    const isQuoted = typeof node.value === "string" && (node.type !== "PLAIN" || tag !== undefined);
    return isQuoted ? node.value : this.scalarRule(node.source, node.value, path);
  }
}
