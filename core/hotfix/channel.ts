// A channel: a pointer file that names the current versions, and one package folder for each version.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { parse } from "../input/validate";
import { YamlDocument } from "../input/yaml";
import { memoise } from "../basics/memoise";
import { imageVersion } from "../spec/fields";
import { HotfixPackage } from "./package";
import { appliesTo, formatVersion, parseVersion } from "./versions";
import type { Version } from "./versions";

export const POINTER_FILE: string = "hotfix.json";

const pointerSchema = z.strictObject({
  version: z.literal("").or(imageVersion).optional(),
  hotfixes: z.record(z.string().regex(/^\d{6}\.\d{2}$/), imageVersion).default({}),
});

function readCurrent(file: string): Version[] {
  const { version, hotfixes } = YamlDocument.read(file).interpret((value) => parse(pointerSchema, value));
  const mapped = Object.entries(hotfixes);
  // `version` is used only when `hotfixes` is empty.
  if (mapped.length === 0) return [parseVersion(version) ?? []].flat();
  return mapped.flatMap(([base, text]) => (text.startsWith(`${base}.`) ? (parseVersion(text) ?? []) : []));
}

export class Channel {
  /** The version that each image base gets. */
  readonly current: readonly Version[];
  readonly exists: boolean;
  private readonly packageAt: (folder: string) => HotfixPackage = memoise((folder) => new HotfixPackage(folder));

  constructor(readonly folder: string) {
    const pointer = join(folder, POINTER_FILE);
    this.exists = existsSync(pointer);
    this.current = this.exists ? readCurrent(pointer) : [];
  }

  packageOf(version: Version): HotfixPackage {
    return this.packageAt(join(this.folder, formatVersion(version)));
  }

  packageFor(image: Version): HotfixPackage | undefined {
    const version = this.current.find((candidate) => appliesTo(candidate, image));
    return version && this.packageOf(version);
  }

  /** Every version that has a folder, retired ones too. */
  builtFor(base: string): Version[] {
    const names = existsSync(this.folder) ? readdirSync(this.folder) : [];
    return names.flatMap((name) => parseVersion(name) ?? []).filter((version) => version.base === base);
  }
}
