import { APPLIER } from "../../applier/text";
import { shellQuote } from "../basics/formats";
import { link, PARTS } from "./link";
import type { ReportLine } from "./report";

export type RunMode = "apply" | "dry-run";

/** What can follow an `apply` that is held. */
export type HoldStep = "reboot" | "check" | "confirm" | "undo";

/** This line must parse in any bash, such as the 3.2 of macOS. The applier itself does not. */
const REQUIRE_BASH =
  'case $BASH_VERSION in [0-3].*|4.[0-3].*) echo "The applier needs bash 4.4 or later, but this is $BASH_VERSION.' +
  ' Put a newer one first on PATH. It also needs GNU coreutils and flock, so on macOS use a Linux container." >&2; exit 2; esac';

/** What `bash -s` is fed, locally and over SSH: its arguments, the applier, and the plan. */
export function applierInput(
  mode: RunMode | HoldStep,
  root: string | undefined,
  stream: string,
  applier: string = APPLIER,
): string {
  // From a pipe, bash reads a script one byte at a time, but `read -N` takes it whole.
  const load = `read -rN ${applier.length} applier && eval "$applier"; exit 2`;
  return `set -- ${mode} ${shellQuote(root ?? "")}; ${REQUIRE_BASH}; ${load}\n${applier}${stream}`;
}

/** Sends the applier; and once more, with the migration, if the node says that it holds an old format. */
export async function migrateOnDemand<Result extends { readonly lines: readonly ReportLine[] }>(
  send: (applier: string) => Promise<Result>,
): Promise<Result> {
  const result = await send(APPLIER);
  return result.lines.some(({ code }) => code === "old-format") ? send(link(PARTS)) : result;
}
