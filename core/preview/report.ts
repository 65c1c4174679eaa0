// A report as people read it.
import { notice } from "../basics/notices";
import type { Notice } from "../basics/notices";
import { inWords } from "../basics/words";
import { EXIT, hasCode } from "../plan/report";
import type { Report, ReportLine } from "../plan/report";

const CHECK_LINES_SHOWN = 20;
const PATHS_SHOWN = 5;

/** A line without its action. */
function formatSubject({ subject, reason }: ReportLine): string {
  return reason ? `${subject}: ${reason}` : subject;
}

export function formatLine(line: ReportLine): string {
  return line.action === "message" ? line.subject : `${line.action} ${formatSubject(line)}`;
}

/** What a run that succeeded has left out, or warns of. */
export function noticesOf({ lines }: Report): Notice[] {
  const taken = lines.filter(({ code }) => code === "taken-over").map(({ subject }) => subject);
  const takeover =
    `took over ${inWords(taken.sort(), PATHS_SHOWN)} from a resource with the same project, stack and name. If that one ` +
    "is in another backend and still in use, rename one of the two. Its other files were left alone.";
  const notices = lines.flatMap((line) => {
    const { action, code = "applier" } = line;
    if (action === "skipped") return notice("skipped", code, formatSubject(line));
    const warns = (action === "warning" || action === "ignored") && code !== "taken-over";
    return warns ? notice("warning", code, formatSubject(line)) : [];
  });
  return taken.length > 0 ? [...notices, notice("warning", "taken-over", takeover)] : notices;
}

function describeOutcome(report: Report): string {
  const mixed = report.lines.filter(({ action }) => action === "mixed");
  if (hasCode(report, "unit-not-restored") && mixed.every(({ code }) => code === "unit-not-restored")) {
    return "The change failed. Its files were restored, but a unit could not be put back as it was.";
  }
  const sinceRollback = report.lines.slice(report.lines.findIndex(({ action }) => action === "restored"));
  const failedAgain = sinceRollback.some(({ action, code }) => action === "warning" && code === "script-failed");
  if (report.exitCode === EXIT.restored && failedAgain) {
    return "The change failed, and everything was restored, except that a script failed when it ran again on the old files.";
  }
  const outcomes: Readonly<Record<number, string>> = {
    [EXIT.refused]: "The plan was refused, and nothing was touched.",
    [EXIT.restored]: "The change failed, and everything was restored.",
    [EXIT.mixed]: "The change failed and could not be undone: the node holds a mix of old and new files.",
  };
  return outcomes[report.exitCode] ?? `The applier ended with exit code ${report.exitCode}.`;
}

/** What a failed run has said, without its outcome. */
export function describeDetails(report: Report): string {
  const details = report.lines.filter(({ action }) => action !== "unchanged").map(formatLine);
  const printed = report.scriptOutput.trimEnd().split("\n").slice(-CHECK_LINES_SHOWN).join("\n");
  return [...details, printed && `The script printed:\n${printed}`].filter(Boolean).join("\n");
}

export function describeFailure(report: Report): string {
  return [describeOutcome(report), describeDetails(report)].filter(Boolean).join("\n");
}
