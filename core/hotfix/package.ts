// A package: one hotfix version, with a payload for each distro.
import { existsSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { z } from "zod";
import { sha256 } from "../basics/bytes";
import { PACKAGE_NAMES } from "../basics/distros";
import type { AksDistro } from "../basics/distros";
import { MAX_STREAM_BYTES } from "../basics/limits";
import { memoise } from "../basics/memoise";
import { warning } from "../basics/notices";
import type { Notice } from "../basics/notices";
import { changeProblems } from "../basics/problems";
import type { FieldPath } from "../basics/problems";
import { readBytes, readText, refuseFile } from "../input/read";
import { parse } from "../input/validate";
import { YamlDocument } from "../input/yaml";
import type { PlanFile, StreamFile } from "../plan/plan";
import { decodePlan, digestOf } from "../plan/stream";
import { readPayload } from "./payload";

/** `YYYYMM.DD.PATCH`, kept as text because leading zeros matter. */
export interface Version {
  readonly base: string;
  readonly patch: string;
}

export function parseVersion(text: string | undefined): Version | undefined {
  const [, base, patch] = /^(\d{6}\.\d{2})\.(\d{1,9})$/.exec(text ?? "") ?? [];
  return base && patch ? { base, patch } : undefined;
}

export function formatVersion({ base, patch }: Version): string {
  return `${base}.${patch}`;
}

/** A hotfix applies to an image that has the same base and a lower patch number. */
export function appliesTo(hotfix: Version, image: Version): boolean {
  return hotfix.base === image.base && Number(hotfix.patch) > Number(image.patch);
}

export const MARKER_FILE: string = "active";
export const RECORD_FILE: string = "build.json";

/** Why the fix to a file may not take effect, as a package stores it. */
const caveatSchema = z.object({ path: z.string(), distros: z.array(z.string()), message: z.string() });

export type FileCaveat = z.output<typeof caveatSchema>;

export function warningOf({ path, message }: FileCaveat, field: FieldPath = []): Notice {
  return warning("hotfix-caveat", field, `${path}: ${message}`);
}

/** Facts about the build that the payloads have no field for. */
const recordSchema = z.object({
  formatVersion: z.literal("1", "is from a newer version of this package; upgrade it"),
  baseCommit: z.string(),
  headCommit: z.string(),
  keptByCustomImages: z.array(z.string()),
  warnings: z.array(caveatSchema).optional(),
});

export type BuildRecord = z.output<typeof recordSchema>;

export function payloadName(distro: AksDistro): string {
  return `rendered_nodecustomdata_${PACKAGE_NAMES[distro]}.yml`;
}

type StreamKind = "plan" | "delta";

export function streamName(distro: AksDistro, kind: StreamKind): string {
  return `${distro}.${kind}`;
}

export function summarise(file: StreamFile): string {
  return JSON.stringify([file.path, file.mode, file.kind, digestOf(file)]);
}

export class HotfixPackage {
  /** Taken from the folder's name, if that is a version. */
  readonly version: Version | undefined;
  private readonly payloadAt: (file: string) => PlanFile[] = memoise((file) =>
    readPayload(file, this.record()?.keptByCustomImages),
  );

  constructor(readonly folder: string) {
    this.version = parseVersion(basename(resolve(folder)));
  }

  isActive(): boolean {
    const file = join(this.folder, MARKER_FILE);
    const marker = readText(file).trim().toLowerCase();
    if (marker !== "true" && marker !== "false") refuseFile(file, "must hold true or false");
    return marker === "true";
  }

  record(): BuildRecord | undefined {
    const file = join(this.folder, RECORD_FILE);
    return existsSync(file) ? YamlDocument.read(file).interpret((value) => parse(recordSchema, value)) : undefined;
  }

  has(distro: AksDistro): boolean {
    return existsSync(join(this.folder, payloadName(distro)));
  }

  files(distro: AksDistro): PlanFile[] {
    return this.payloadAt(join(this.folder, payloadName(distro)));
  }

  /** Reads a stream that `hotfix build` wrote. Refuses one that differs from the payload, which is what people review. */
  stream(distro: AksDistro, kind: StreamKind): { files: readonly StreamFile[]; digest: string } {
    const file = join(this.folder, streamName(distro, kind));
    if (!existsSync(file)) refuseFile(file, "is missing; this delivery needs a package made by `hotfix build`");
    const bytes = readBytes(file, MAX_STREAM_BYTES);
    const files = changeProblems(
      () => decodePlan(bytes.toString("latin1")).sections[0]?.files ?? [],
      (problems) => problems.map((problem) => ({ ...problem, file })),
    );
    if (files.map(summarise).join() !== this.files(distro).map(summarise).join()) {
      refuseFile(file, `no longer matches ${payloadName(distro)}; make the change in git and run \`hotfix build\``);
    }
    return { files, digest: sha256(bytes) };
  }
}
