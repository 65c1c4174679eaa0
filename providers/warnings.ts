// A provider's warnings and progress messages. The engine shows what it prints.
import { NODE_PATHS } from "../core/basics/node-paths";
import type { Progress } from "../core/basics/poll";
import { fieldAt } from "../core/basics/tree";
import type { Report } from "../core/plan/report";
import { formatLine, formatSubject } from "../core/preview/report";
import type { Masker } from "../core/preview/secrets";
import { nameInUrn } from "./properties";
import type { Inputs, State } from "./state";
import { changedSince, isRejoinDue, joinedWith, missedOf, WORKER_ADVICE, workerSettings } from "./worker";

const PATHS_SHOWN = 5;
const REMINDER_MS = 60_000;

const ROOT_ADVICE =
  "connection.root has changed. Unless you moved the folder, the earlier one keeps this resource's files, " +
  "secrets included. To take them out, destroy the resource with the earlier root first, or delete them by hand.";

/** The address may be secret, so the resource goes by its name. */
export function labelOf({ owner }: Inputs): string {
  return `FlexNode "${nameInUrn(owner)}"`;
}

export function warn(inputs: Inputs, message: string): void {
  console.warn(`warning: ${labelOf(inputs)}: ${message}`);
}

/** Says each thing once, and again every minute while it lasts. */
export function progressOf(label: string, mask: Masker): Progress {
  let last = { message: "", time: 0 };
  return (message) => {
    if (message === last.message && Date.now() - last.time < REMINDER_MS) return;
    last = { message, time: Date.now() };
    console.log(`${label}: ${mask(message)}`);
  };
}

export function warnOfReport(inputs: Inputs, { lines }: Report): void {
  const taken = lines.filter(({ code }) => code === "taken-over").map(({ subject }) => subject);
  for (const line of lines)
    if (line.action === "warning" && line.code !== "taken-over") warn(inputs, formatSubject(line));
  if (taken.length === 0) return;
  const more = taken.length > PATHS_SHOWN ? ` and ${taken.length - PATHS_SHOWN} more` : "";
  warn(
    inputs,
    `took over ${taken.sort().slice(0, PATHS_SHOWN).join(", ")}${more} from a resource with the same project, stack and ` +
      "name. If that one is in another backend and still in use, rename one of the two. Its other files were left alone.",
  );
}

/** A delete has no outputs, so it reports what it skipped as warnings. */
export function warnOfSkipped(inputs: Inputs, { lines }: Report): void {
  for (const line of lines) if (line.action === "skipped") warn(inputs, formatLine(line));
}

export function hasOtherRoot(state: State, inputs: Inputs): boolean {
  return fieldAt(state.connection, "root") !== fieldAt(inputs.connection, "root");
}

/** Warns of changes that an update cannot apply. */
export function warnOfUpdate(state: State, inputs: Inputs): void {
  if (hasOtherRoot(state, inputs)) warn(inputs, ROOT_ADVICE);
  if (state.drifted.includes(NODE_PATHS.flexJoined)) return;
  const changed = changedSince(joinedWith(state), workerSettings(inputs));
  if (isRejoinDue(inputs.cluster?.rejoins, changed))
    warn(inputs, "the host will be drained and reset, and will join again with the new version.");
  const missed = missedOf(inputs, changed);
  if (missed.length > 0)
    warn(inputs, `a host that has joined will not get the changed ${missed.join(", ")}. ${WORKER_ADVICE}`);
}
