// Text for Pulumi's line-by-line diff.
import { diffArrays } from "diff";

/** Pulumi cuts a line off after 150 bytes, and a change may lie beyond that. */
const LINE_BYTES = 145;
const LABEL_BYTES = 60;
const MAX_CHANGED_LINES = 1000;

/** A terminal would act on these. */
function spellOutControls(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, (control) => `\\x${control.charCodeAt(0).toString(16).padStart(2, "0")}`);
}

/** Splits a line into pieces of at most `room` bytes of UTF-8, after a space or a comma if it can. */
function fold(line: string, room: number): string[] {
  // Latin-1 has one character for each byte. No piece may end before a byte that continues a character.
  const piece = new RegExp(`.{1,${room}}$|.{1,${room - 1}}[ ,]|.{1,${room}}(?![\\x80-\\xbf])`, "gs");
  const pieces = Buffer.from(line).toString("latin1").match(piece) ?? [];
  return pieces.map((bytes) => Buffer.from(bytes, "latin1").toString());
}

/** A long name keeps its end, which says the most. */
function labelOf(name: string): string {
  if (Buffer.byteLength(name) <= LABEL_BYTES) return name;
  const end = Buffer.from(name).subarray("...".length - LABEL_BYTES);
  return `...${end.toString().replace(/^\ufffd+/, "")}`;
}

/** The line that gives a file's whole name, and what its text does not show. A long one is folded. */
export function titleLines(name: string, about: string): string {
  return `${fold(`${name} (${about})`, LINE_BYTES).join("\n > ")}\n`;
}

/** Puts `name` in front of each line, since a diff shows only a few lines around a change. Long lines are folded. */
export function labelLines(name: string, text: string): string {
  const label = labelOf(name);
  const room = LINE_BYTES - Buffer.byteLength(label);
  const lines = text === "" ? [] : spellOutControls(text).replace(/\n$/, "").split("\n");
  return lines.map((line) => `${label} | ${fold(line, room).join(`\n${label} > `)}\n`).join("");
}

/** The nearest line above that is indented less. In YAML and JSON, that is the key of the map or list. */
function headingOf(lines: readonly string[], index: number): string | undefined {
  const indentOf = (line: string = ""): number => line.search(/\S/);
  return lines.slice(0, index).findLast((line) => line.trim() && indentOf(line) < indentOf(lines[index]));
}

/**
 * The lines that `text` adds to `base` and takes out of it. They have no numbers and no neighbours, so that a change to
 * `base` alone leaves the result as it is.
 */
export function linesBeyond(base: string, text: string): string {
  // In JSON, an item gets a comma when another is added after it.
  const [old = [], lines = []] = [base, text].map((each) => each.replace(/,$/gm, "").split("\n"));
  const changes = diffArrays(old, lines, { maxEditLength: MAX_CHANGED_LINES });
  if (!changes) return text;
  const shown: string[] = [];
  let [inOld, inNew, lastHeading] = [0, 0, ""];
  for (const { added, removed, value } of changes) {
    if (added || removed) {
      const heading = (added ? headingOf(lines, inNew) : headingOf(old, inOld)) ?? "";
      if (heading && heading !== lastHeading) shown.push(` ${heading}`);
      shown.push(...value.map((line) => (added ? "+" : "-") + line));
      lastHeading = heading;
    }
    if (!added) inOld += value.length;
    if (!removed) inNew += value.length;
  }
  return shown.map((line) => `${line}\n`).join("");
}
