import { APPLIER } from "../../applier/text";
import { shellQuote } from "../basics/formats";

export type RunMode = "apply" | "dry-run";

/** What can follow an `apply` that is held. */
export type HoldStep = "reboot" | "check" | "confirm" | "undo";

/** What `bash -s` is fed, locally and over SSH: its arguments, the applier, and the plan. */
export function applierInput(mode: RunMode | HoldStep, root: string | undefined, stream: string): string {
  // From a pipe, bash reads a script one byte at a time, but `read -N` takes it whole.
  const load = `read -rN ${APPLIER.length} applier && eval "$applier"; exit 2`;
  return `set -- ${mode} ${shellQuote(root ?? "")}; ${load}\n${APPLIER}${stream}`;
}
