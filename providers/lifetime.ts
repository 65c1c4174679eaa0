// The engine starts a provider in a process group of its own, so killing `pulumi` leaves it running. It would then go on
// draining and undoing, beside the next update.
import { fstatSync } from "node:fs";

let isWatching = false;

/** The engine holds the other end of a provider's standard input for as long as it lives. */
export function exitWithEngine(): void {
  const isUnderEngine = require.main?.filename.includes("dynamic-provider") === true && fstatSync(0).isFIFO();
  if (isWatching || !isUnderEngine) return;
  isWatching = true;
  process.stdin.on("end", () => process.exit(1)).resume();
}
