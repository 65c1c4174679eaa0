// The applier's input. It is ASCII, and every line starts with #, so bash could never run it.
import { isText, sha256 } from "../basics/bytes";
import { memoiseFor } from "../basics/memoise";
import { refuse } from "../basics/problems";
import { mergeActions } from "./actions";
import { upgradeStream } from "./migrations";
import { ACTION_KINDS, FILE_KINDS } from "./plan";
import type { Action, DeltaStep, Plan, Section, StreamFile } from "./plan";
import { fromRecords, RECORD_NAMES, toRecords } from "./records";
import type { PlanRecord } from "./records";

export const STREAM_START: string = "#aks-bootstrap-plan\t";
const STREAM_HEADER = `${STREAM_START}2\n`;
const STREAM_END = "#end\n";

/** `printf %b` prints nothing for this, and a field cannot be empty. */
const EMPTY = "\\c";
const NO_OWNER = "-";
const UNKNOWN_LINE = "has a line that this version of the package does not know";
const SHORT_ESCAPES: Readonly<Record<string, string>> = { "\n": "\\n", "\t": "\\t", "\\": "\\\\" };
const SHORT_UNESCAPES: Readonly<Record<string, string>> = { n: "\n", t: "\t", "\\": "\\", c: "" };

/** Past this size, one fork of `base64` is cheaper than escaping, in bash and here. */
const MAX_ESCAPED_BYTES = 256 * 1024;

function escape(content: string | Buffer): string {
  const escaped = Buffer.from(content)
    .toString("latin1")
    .replace(/[^ -[\]-~]/g, (byte) => SHORT_ESCAPES[byte] ?? `\\x${byte.charCodeAt(0).toString(16).padStart(2, "0")}`);
  return escaped || EMPTY;
}

function unescape(field: string): Buffer {
  const latin1 = field.replace(
    /\\(x..|.)/g,
    (_escape, code: string) => SHORT_UNESCAPES[code] ?? String.fromCharCode(parseInt(code.slice(1), 16)),
  );
  return Buffer.from(latin1, "latin1");
}

function encodeData(file: StreamFile): [encoding: string, data: string] {
  if ("steps" in file) {
    const steps = file.steps.map(
      ({ start, count, text }) => `${start}|${count}|${escape(text).replaceAll("|", "\\x7c")}`,
    );
    return ["delta", steps.join("|")];
  }
  const { content } = file;
  return content.length <= MAX_ESCAPED_BYTES && isText(content)
    ? ["text", escape(content)]
    : ["base64", content.toString("base64")];
}

const digestOfContent = memoiseFor((content: Buffer) => sha256(content));

export function digestOf(file: StreamFile): string {
  return "steps" in file ? file.digest : digestOfContent(file.content);
}

/** root's number is known even in a folder that has no accounts yet. */
export function encodeOwner({ owner }: Pick<StreamFile, "owner">): string | undefined {
  return owner?.replace(/(^|:)root(?=:|$)/g, (_root, start: string) => `${start}0`);
}

export function encodeFile(file: StreamFile): string {
  const fields = [Number(file.mode), digestOf(file), escape(file.path), ...encodeData(file), file.before ?? "any"];
  const owner = encodeOwner(file);
  if (owner !== undefined || file.hasDefaultMode)
    fields.push(owner ?? NO_OWNER, file.hasDefaultMode ? "default" : "chosen");
  return `#${file.kind}\t${fields.join("\t")}\n`;
}

function encodeAction({ kind, subject, isOptional, script = "", paths = [] }: Action): string {
  const fields = [kind, subject, isOptional ? "warn" : "fail", script, paths.join("\n")];
  return `#action\t${fields.map(escape).join("\t")}\n`;
}

function sectionName({ distros, base, patch, digest }: Section): string {
  return [distros.join(","), base, patch, digest].join(":");
}

function encodeSection(section: Section): string {
  return `#hotfix\t${sectionName(section)}\n${section.files.map(encodeFile).join("")}`;
}

export function encodePlan(plan: Plan): string {
  return [
    STREAM_HEADER,
    ...toRecords(plan).map(([name, value]) => `#${name}\t${escape(value)}\n`),
    ...mergeActions(plan.actions).map(encodeAction),
    ...plan.files.map(encodeFile),
    ...plan.sections.map(encodeSection),
    STREAM_END,
  ].join("");
}

/** What a channel hosts. It stays at version 1, because nodes that booted with any release read it. */
export function encodeHosted(sections: readonly Section[]): string {
  return `${STREAM_START}1\n${sections.map(encodeSection).join("")}${STREAM_END}`;
}

function decodeSteps(data: string): DeltaStep[] {
  return Array.from(data.matchAll(/(\d+)\|(\d+)\|([^|]*)/g), ([, start, count, text = ""]) => ({
    start: Number(start),
    count: Number(count),
    text: unescape(text),
  }));
}

function decodeFile(kind: StreamFile["kind"], fields: readonly string[]): StreamFile {
  const [mode = "", digest = "", path = "", encoding, data = "", before, owner = NO_OWNER, modeOrigin] = fields;
  const file = {
    kind,
    path: unescape(path).toString(),
    mode: mode.padStart(4, "0"),
    ...(before === "any" ? {} : { before }),
    ...(owner === NO_OWNER ? {} : { owner }),
    ...(modeOrigin === "default" ? { hasDefaultMode: true } : {}),
  };
  if (encoding === "delta") return { ...file, digest, steps: decodeSteps(data) };
  const content = encoding === "text" ? unescape(data) : Buffer.from(data, "base64");
  return digestOfContent(content) === digest
    ? { ...file, content }
    : refuse(`is damaged: ${file.path} fails its digest`);
}

function decodeAction(fields: readonly string[]): Action {
  const [typed, subject = "", onFailure, script, paths] = fields.map(
    (field) => unescape(field).toString() || undefined,
  );
  const kind = ACTION_KINDS.find((known) => known === typed) ?? refuse(UNKNOWN_LINE);
  return { kind, subject, isOptional: onFailure === "warn", script, paths: paths?.split("\n") };
}

export function decodePlan(stored: string): Plan {
  const stream = upgradeStream(stored);
  if (!stream.startsWith(STREAM_HEADER) || !stream.endsWith(STREAM_END)) {
    refuse("is cut short, has had its line endings changed, or is from a newer version of this package");
  }
  const files: StreamFile[] = [];
  const sections: Section[] = [];
  const records: PlanRecord[] = [];
  const actions: Action[] = [];
  let current = files;
  for (const line of stream.split("\n").slice(1, -2)) {
    const [name = "", ...fields] = line.slice(1).split("\t");
    const [value = ""] = fields;
    const kind = FILE_KINDS.find((known) => known === name);
    if (kind) {
      current.push(decodeFile(kind, fields));
    } else if (name === "hotfix") {
      const [distros = "", base, patch, digest] = value.split(":").map((part) => part || undefined);
      current = [];
      sections.push({ distros: distros.split(","), base, patch, digest, files: current });
    } else if (name === "action") {
      actions.push(decodeAction(fields));
    } else {
      records.push([RECORD_NAMES.find((known) => known === name) ?? refuse(UNKNOWN_LINE), unescape(value).toString()]);
    }
  }
  return { ...fromRecords(records), files, actions, sections };
}
