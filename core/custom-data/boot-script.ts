// The script of a first boot: a few lines of its own, then the applier, then the plan.
import { APPLIER } from "../../applier/text";
import { sha256 } from "../basics/bytes";
import { NODE_PATHS } from "../basics/node-paths";
import { STREAM_START } from "../plan/stream";
import { refuse } from "../basics/problems";
import { toLines } from "../basics/formats";

export const BOOT_MARKER: string = `${NODE_PATHS.state}/booted`;

export type BootScript = readonly [code: string, plan: string];

/** What an envelope holds. */
export interface Unwrapped {
  readonly script: string;
  /** The user's own cloud-config or Ignition config. */
  readonly userData: string | undefined;
}

/** Stands for this release's applier, whichever of its parts are linked. */
export const APPLIER_DIGEST: string = sha256(APPLIER);

const HAND_OVER = 'set -- boot "$1" "$marker"';

/** With a controller, a boot is done only once that has finished, or has been launched since the power came on. */
const CONTROLLER_IS_DONE = `[[ $1 || -e ${NODE_PATHS.provisionComplete} || -e /run/aks-bootstrap-launched ]] && `;

/**
 * The script, as its code and its plan. A later boot ends on the third line, before bash has read the applier.
 * Where cloud-init gives no INSTANCE_ID, the script's own path holds it. `$1` is a root, which only tests give.
 */
export function renderBootScript(stream: string, hasController: boolean, applier: string): BootScript {
  const prelude = toLines(
    "#!/bin/bash",
    `marker="${sha256(stream).slice(0, 16)} \${INSTANCE_ID:-$0}"`,
    `read -r booted 2>/dev/null <"$1${BOOT_MARKER}" && [[ $booted == "$marker" ]] && ${hasController ? CONTROLLER_IS_DONE : ""}exit`,
    `exec < <(tail -c ${stream.length} "$0")`,
    HAND_OVER,
  );
  return [prelude + applier, stream];
}

export function splitBootScript(script: string): { applier: string; stream: string } {
  const handOver = script.indexOf(`\n${HAND_OVER}\n`);
  const plan = script.indexOf(`\n${STREAM_START}`) + 1;
  if (handOver < 0 || plan < handOver) refuse("is not custom data made by this package");
  return { applier: script.slice(handOver + HAND_OVER.length + 2, plan), stream: script.slice(plan) };
}
