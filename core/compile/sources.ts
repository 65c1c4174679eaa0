// The only way in which compiling reaches the disk.
import { resolve } from "node:path";
import { loadHotfix } from "../hotfix/load";
import type { HotfixSource } from "../hotfix/load";
import { readBytes } from "../input/read";
import { memoise } from "../basics/memoise";
import { refuse } from "../basics/problems";
import type { FileSpec } from "../spec/files";
import type { Layer } from "../spec/layers";
import { readSpecFile } from "./spec-file";
import { derive } from "../basics/marks";

export interface Sources {
  file(path: string): Buffer;
  hotfix(path: string): HotfixSource;
  spec(path: string): Layer;
}

/** Reads each path once, so that all plans made from one spec agree. */
export function diskSources(): Sources {
  return {
    file: memoise((path) => readBytes(resolve(path))),
    hotfix: memoise(loadHotfix),
    spec: memoise((path) => readSpecFile(path)),
  };
}

export function readContent({ content, source }: FileSpec, sources: Sources): Buffer {
  if (source === undefined) return Buffer.from(content ?? refuse("needs content or source"));
  if (content !== undefined) refuse("has both content and source; keep one");
  const read = derive([source], () => sources.file(source));
  return typeof read === "string" ? Buffer.from(read) : read;
}
