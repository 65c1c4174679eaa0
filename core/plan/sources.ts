// The only way in which planning reaches the disk.
import { resolve } from "node:path";
import { loadHotfix } from "../hotfix/load";
import type { HotfixSource } from "../hotfix/load";
import { readBytes } from "../input/read";
import { memoise } from "../memoise";

export interface Sources {
  file(path: string): Buffer;
  hotfix(path: string): HotfixSource;
}

/** Reads each path once, so that all plans made from one spec agree. */
export function diskSources(): Sources {
  return { file: memoise((path) => readBytes(resolve(path))), hotfix: memoise(loadHotfix) };
}
