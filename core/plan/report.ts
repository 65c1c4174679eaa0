// Parses the applier's report: the lines of its status file, some with a code for programs to match.

const ACTIONS = [
  "applied",
  "unchanged",
  "action",
  "skipped",
  "selected",
  "ignored",
  "pending",
  "warning",
  "refused",
  "failed",
  "restored",
  "mixed",
] as const;

export const REPORT_CODES = [
  // The owner had no file on this host, so it is new to us or has been rebuilt.
  "first-claim",
  "taken-over",
  "held",
  // Why a plan is refused.
  "unreadable",
  "old-format",
  "locked",
  "bad-folder",
  "not-a-file",
  "same-file",
  "wrong-base",
  "claimed",
  "missing-unit",
  "no-account",
  "no-download",
  "not-held",
  // Why there is no hotfix.
  "no-hotfix",
  "image-unknown",
  "script-failed",
  "unit-not-restored",
] as const;

export type ReportCode = (typeof REPORT_CODES)[number];

export interface ReportLine {
  /** A `message` is a tool's own words. */
  readonly action: (typeof ACTIONS)[number] | "message";
  /** A path, a unit or a step. */
  readonly subject: string;
  /**
   * Text for people, except after two actions, where it is a fixed word that programs may compare:
   * - after `applied`: `created`, `replaced`, `removed` or `reverted`;
   * - after `action`: `setup`, `run`, `start`, `queue`, `stop`, `restart`, `reload`, `drain` or `reboot`.
   */
  readonly reason: string;
  readonly code?: ReportCode;
}

export interface Report {
  readonly exitCode: number;
  readonly lines: readonly ReportLine[];
  /** The end of what each failed script of the user's printed. */
  readonly scriptOutput: string;
}

export const EXIT = { ok: 0, refused: 2, restored: 3, mixed: 4 } as const;

const FRAME = /^#aks-bootstrap-status\t1\n(.*?)^#exit\t(\d+)\n/ms;
const OUTPUT = "#output\t";

function parseLine(line: string): ReportLine {
  const [typed, subject, reason = "", tag] = line.split("\t");
  const action = ACTIONS.find((known) => known === typed);
  const code = REPORT_CODES.find((known) => `#${known}` === tag);
  if (!action || subject === undefined) return { action: "message", subject: line, reason: "" };
  return { action, subject, reason, ...(code && { code }) };
}

/** Finds the report among whatever a login shell printed. Without a whole one, the outcome is unknown. */
export function parseReport(output: string): Report | undefined {
  const [, body, exitCode] = FRAME.exec(output) ?? [];
  if (body === undefined) return undefined;
  const lines = body.split("\n").filter(Boolean);
  const encoded = lines.filter((line) => line.startsWith(OUTPUT)).map((line) => line.slice(OUTPUT.length));
  return {
    exitCode: Number(exitCode),
    lines: lines.filter((line) => !line.startsWith(OUTPUT)).map(parseLine),
    scriptOutput: [...new Set(encoded)].map((each) => Buffer.from(each, "base64").toString()).join(""),
  };
}

export function hasCode({ lines }: Report, code: ReportCode): boolean {
  return lines.some((line) => line.code === code);
}

/** Whether the plan changes a file, or acts on a unit. */
export function changesAnything({ lines }: Report): boolean {
  return lines.some(({ action, code }) => action === "action" || (action === "applied" && code !== "first-claim"));
}

/** Whether the change triggers this action. The applier reports that only for a plan that has a `hold`. */
export function callsFor({ lines }: Report, kind: "drain" | "reboot"): boolean {
  return lines.some(({ action, reason }) => action === "action" && reason === kind);
}
