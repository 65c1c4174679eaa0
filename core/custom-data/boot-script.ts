// The script of a first boot: a few lines of its own, then the applier, then the plan.
import { APPLIER } from "../../applier/text";
import { sha256 } from "../basics/bytes";
import { NODE_PATHS } from "../basics/node-paths";
import { STREAM_HEADER } from "../plan/stream";
import { refuse } from "../basics/problems";
import { toLines } from "../basics/formats";

export const BOOT_MARKER: string = `${NODE_PATHS.state}/booted`;

export const APPLIER_DIGEST: string = sha256(APPLIER);

const HAND_OVER = 'set -- boot "$1" "$marker"';

/**
 * A later boot ends on the third line, before bash has read the applier. Where cloud-init gives no
 * INSTANCE_ID, the script's own path holds it. `$1` is a root, which only tests give.
 */
function prelude(stream: string): string {
  return toLines(
    "#!/bin/bash",
    `marker="${sha256(stream).slice(0, 16)} \${INSTANCE_ID:-$0}"`,
    `read -r booted 2>/dev/null <"$1${BOOT_MARKER}" && [[ $booted == "$marker" ]] && exit`,
    `exec < <(tail -c ${stream.length} "$0")`,
    HAND_OVER,
  );
}

export function renderBootScript(stream: string): string {
  return prelude(stream) + APPLIER + stream;
}

export function splitBootScript(script: string): { applier: string; stream: string } {
  const handOver = script.indexOf(`\n${HAND_OVER}\n`);
  const plan = script.indexOf(`\n${STREAM_HEADER.split("\t")[0] ?? ""}\t`) + 1;
  if (handOver < 0 || plan < handOver) refuse("is not custom data made by this package");
  return { applier: script.slice(handOver + HAND_OVER.length + 2, plan), stream: script.slice(plan) };
}
