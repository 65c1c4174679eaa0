// A comparison as a comment on a pull request.
import { counted } from "../core/basics/words";
import type { Change } from "./compare";

/** GitHub refuses a comment of more than 65,536 characters. This leaves room for a few lines around it. */
const MAX_CHARACTERS = 60_000;

/** More backticks than `text` has in a row, so that nothing in it can end the code and be read as Markdown. */
function fenceFor(text: string, shortest: number): string {
  const longest = Array.from(text.matchAll(/`+/g)).reduce((most, [run]) => Math.max(most, run.length), 0);
  return "`".repeat(Math.max(shortest, longest + 1));
}

function codeBlock(language: string, text: string): string {
  const fence = fenceFor(text, 3);
  return `${fence}${language}\n${text}\n${fence}`;
}

export function asMarkdown(changes: readonly Change[], impact: string | undefined): string {
  if (changes.length === 0) return "No differences.";
  const fence = fenceFor(impact ?? "", 1);
  const parts = impact === undefined ? [] : [`**Impact:** ${fence} ${impact} ${fence}`];
  let room = MAX_CHARACTERS - parts.join().length;
  let leftOut = 0;
  for (const block of changes.map(({ diff }) => codeBlock("diff", diff))) {
    if (block.length >= room) {
      leftOut++;
    } else {
      parts.push(block);
      room -= `${block}\n\n`.length;
    }
  }
  const note = `**Left out for lack of room: ${counted(leftOut, "change")}.** Run \`aks-bootstrap diff\` to see them all.`;
  if (leftOut > 0) parts.push(note);
  return parts.join("\n\n");
}
