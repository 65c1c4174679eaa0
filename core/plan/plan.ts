// A plan: what the applier is given. docs/formats.md describes its stream.

/** Copy `count` lines of the old file, from line `start` (counted from 0), and then add `text`. */
export interface DeltaStep {
  readonly start: number;
  readonly count: number;
  readonly text: Buffer;
}

/** A `secret-file` is hidden wherever it is shown. A `stock-file` is left alone on a custom image. */
export const FILE_KINDS = ["file", "secret-file", "stock-file"] as const;

export interface PlanFile {
  readonly path: string;
  /** Four octal digits. */
  readonly mode: string;
  readonly kind: (typeof FILE_KINDS)[number];
  readonly content: Buffer;
  /** The digest that the target must have first. */
  readonly before?: string;
}

export interface DeltaFile extends Omit<PlanFile, "content"> {
  readonly steps: readonly DeltaStep[];
  /** The digest of the result. */
  readonly digest: string;
}

export type StreamFile = PlanFile | DeltaFile;

/** The files of one hotfix, and the nodes that it fits. The node takes the first section that does. */
export interface Section<File extends StreamFile = StreamFile> {
  readonly distros: readonly string[];
  /** The image's `YYYYMM.DD`; without one, any image fits. */
  readonly base?: string;
  /** The hotfix's patch number; only an image below it fits. */
  readonly patch?: string;
  /** The digest of a hosted stream, which the node downloads instead of `files`. */
  readonly digest?: string;
  readonly files: readonly File[];
}

export const SETTING_NAMES = [
  "image",
  "custom",
  "required",
  "url",
  "query",
  "curlrc",
  "seconds",
  "follow",
  "start",
  "kubelet",
  "controller",
  "launcher",
  "owner",
  "formerly",
  "requires",
  "restart",
  "refresh",
  "check",
  "patience",
  "wait",
  "recovery",
] as const;

/** A list is tab-separated, and a switch is on when it is present. */
export type Settings = { readonly [Name in (typeof SETTING_NAMES)[number]]?: string };

export interface Plan {
  readonly settings: Settings;
  readonly files: readonly StreamFile[];
  readonly sections: readonly Section[];
}

export function switchedOn(on: boolean | undefined): string | undefined {
  return on ? "1" : undefined;
}

export function textFile(path: string, mode: string, text: string): PlanFile {
  return { path, mode, kind: "file", content: Buffer.from(text) };
}
