import { APPLIER } from "../../applier/text";

export type RunMode = "apply" | "dry-run";

/** What `bash -s` is fed, locally and over SSH: its arguments, the applier, and the plan. */
export function applierInput(mode: RunMode, root: string | undefined, stream: string): string {
  return `set -- ${mode} ${shellQuote(root ?? "")}\n${APPLIER}${stream}`;
}

export function shellQuote(text: string): string {
  return `'${text.replaceAll("'", String.raw`'\''`)}'`;
}
