// Text for Pulumi's line-by-line diff.
import { diffArrays } from "diff";

/** Pulumi cuts a line off after 150 bytes, and a change may lie beyond that. */
const LINE_WIDTH = 145;
const LABEL_WIDTH = 60;
const MAX_CHANGED_LINES = 1000;

/** A terminal would act on these. */
function spellOutControls(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, (control) => `\\x${control.charCodeAt(0).toString(16).padStart(2, "0")}`);
}

/** Puts `name` in front of each line, since a diff shows only a few lines around a change. Long lines are folded. */
export function labelLines(name: string, text: string): string {
  const label = name.length > LABEL_WIDTH ? `...${name.slice(3 - LABEL_WIDTH)}` : name;
  const room = LINE_WIDTH - label.length;
  const pieces = new RegExp(`.{1,${room}}$|.{1,${room - 1}}[ ,]|.{1,${room}}`, "gsu");
  const lines = text === "" ? [] : spellOutControls(text).replace(/\n$/, "").split("\n");
  return lines.map((line) => `${label} | ${(line.match(pieces) ?? []).join(`\n${label} > `)}\n`).join("");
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
