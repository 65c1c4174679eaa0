import { existsSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { refuseFile } from "../input/read";
import type { PlanFile } from "../plan/plan";
import { Channel, POINTER_FILE } from "./channel";
import { HotfixPackage, MARKER_FILE } from "./package";
import { readPayload } from "./payload";

export type HotfixSource = PlanFile[] | HotfixPackage | Channel;

/** Tells a payload file, a package folder and a channel folder apart. */
export function loadHotfix(path: string): HotfixSource {
  if (!existsSync(path) || !statSync(path).isDirectory()) return readPayload(resolve(path));
  if (existsSync(join(path, POINTER_FILE))) return new Channel(path);
  if (existsSync(join(path, MARKER_FILE))) return new HotfixPackage(path);
  return refuseFile(path, `has neither a channel's ${POINTER_FILE} nor a package's marker file, ${MARKER_FILE}`);
}
