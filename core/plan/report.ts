// What the applier answers: the lines of its status file, and then what a health check printed.

export interface ReportLine {
  /** `applied`, `unchanged`, `skipped`, `restored`, `refused`, `failed` and so on; `message` for a tool's own words. */
  readonly action: string;
  /** A path, a unit or a step. */
  readonly subject: string;
  readonly reason: string;
}

export interface Report {
  readonly exitCode: number;
  readonly lines: readonly ReportLine[];
  readonly checkOutput: string;
}

export const EXIT = { ok: 0, refused: 2, restored: 3, mixed: 4 } as const;

const FRAME = /^#aks-bootstrap-status\t1\n(.*?)^#exit\t(\d+)\n(.*)/ms;

function parseLine(line: string): ReportLine {
  const [action = "", subject, reason = ""] = line.split("\t");
  return subject === undefined ? { action: "message", subject: line, reason } : { action, subject, reason };
}

/** Finds the report among whatever a login shell printed. Without a whole one, the outcome is unknown. */
export function parseReport(output: string): Report | undefined {
  const [, body, exitCode, checkOutput = ""] = FRAME.exec(output) ?? [];
  if (body === undefined) return undefined;
  return { exitCode: Number(exitCode), lines: body.split("\n").filter(Boolean).map(parseLine), checkOutput };
}

export function formatLine({ action, subject, reason }: ReportLine): string {
  return `${action === "message" ? "" : `${action} `}${subject}${reason && `: ${reason}`}`;
}

export function describeFailure({ exitCode, lines, checkOutput }: Report): string {
  const outcome =
    {
      [EXIT.refused]: "The plan was refused, and nothing was touched.",
      [EXIT.restored]: "The change failed, and everything was restored.",
      [EXIT.mixed]: "The change failed and could not be undone: the node holds a mix of old and new files.",
    }[exitCode] ?? `The applier ended with exit code ${exitCode}.`;
  const details = lines
    .filter(({ action }) => action !== "unchanged")
    .map((line) => formatLine(line).replace(/(?<=^failed health check: )exit code (124|137)$/, "timed out"));
  const printed = checkOutput.trim() && `The health check printed:\n${checkOutput.trimEnd()}`;
  return [outcome, ...details, printed].filter(Boolean).join("\n");
}
