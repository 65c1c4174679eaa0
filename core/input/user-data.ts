// Reads a cloud-config or an Ignition config, as far as we need to know it.
import { posix } from "node:path";
import { z } from "zod";
import { decodeBase64, gunzip } from "../basics/bytes";
import { parseJson } from "../basics/formats";
import { MAX_FILE_BYTES } from "../basics/limits";
import { NODE_PATHS } from "../basics/node-paths";
import { refuse, SpecError } from "../basics/problems";
import { parse } from "./validate";
import { YamlDocument } from "./yaml";

export function isJinja(text: string): boolean {
  return /^## *template: *jinja/i.test(text);
}

/** Modes stay as they were typed. A template need not be YAML until it is rendered, and then there is nothing to read. */
export function readUserData(text: string): unknown {
  try {
    return new YamlDocument(text, "", (typed, resolved) =>
      typeof resolved === "number" && String(resolved) !== typed ? typed : resolved,
    ).value;
  } catch (error) {
    if (!(error instanceof SpecError)) throw error;
    const [{ line = 0, message } = { message: "" }] = error.problems;
    return isJinja(text) ? undefined : refuse(`at its line ${line}, ${message}`);
  }
}

const withPath = z.array(z.looseObject({ path: z.string() })).nullish();

const cloudConfigSchema = z.looseObject({ write_files: withPath });

/** The paths that a cloud-config writes. */
export function cloudConfigPaths(text: string): string[] {
  if (/^\s*(#!|#(include|cloud-boothook|cloud-config-archive|part-handler)|(Content-Type|MIME-Version):)/i.test(text))
    refuse("must be a cloud-config, and not a script or an archive; run a script from its runcmd");
  const { write_files: files } = parse(cloudConfigSchema, readUserData(text) ?? {});
  return (files ?? []).map(({ path }) => posix.resolve("/", path));
}

const ignitionFile = z.looseObject({
  path: z.string(),
  mode: z.int("must be a decimal number, such as 420 for 0644").nullish(),
  contents: z.looseObject({ source: z.string().nullish(), compression: z.string().nullish() }).nullish(),
});
const unitFile = z.looseObject({ name: z.string(), contents: z.string().nullish() });
const unit = unitFile.extend({ mask: z.boolean().nullish(), dropins: z.array(unitFile).nullish() });

/** What every version of Ignition's format has. */
export const ignitionParts = z.looseObject({
  storage: z.looseObject({ files: z.array(ignitionFile).nullish(), links: withPath }).nullish(),
  systemd: z.looseObject({ units: z.array(unit).nullish() }).nullish(),
});
const ignitionSchema = ignitionParts.extend({
  ignition: z.looseObject(
    { version: z.string().regex(/^3\.\d+\.\d+$/, "must be a version 3 of Ignition's format, such as 3.3.0") },
    "is required, with a version. Turn a Butane config into Ignition's JSON first, with butane",
  ),
});

export function readIgnition(text: string): z.output<typeof ignitionSchema> {
  const value = parseJson(text);
  if (value === undefined) refuse("is not JSON. Turn a Butane config into Ignition's JSON first, with butane");
  return parse(ignitionSchema, value);
}

/** The units that have a file, and every drop-in. */
export function unitFilesOf({ systemd }: z.output<typeof ignitionParts>): { path: string; contents?: string | null }[] {
  return (systemd?.units ?? []).flatMap(({ name, contents, mask, dropins }) => [
    ...(contents || mask ? [{ path: `${NODE_PATHS.units}/${name}`, contents }] : []),
    ...(dropins ?? []).map((each) => ({ path: `${NODE_PATHS.units}/${name}.d/${each.name}`, contents: each.contents })),
  ]);
}

/** The paths that an Ignition config writes. */
export function ignitionPaths(text: string): string[] {
  const config = readIgnition(text);
  const all = [...(config.storage?.files ?? []), ...(config.storage?.links ?? []), ...unitFilesOf(config)];
  return all.map(({ path }) => posix.resolve("/", path));
}

const GZIP_ENCODINGS = ["gzip", "gz", "gzip+base64", "gzip+b64", "gz+base64", "gz+b64"] as const;
const ENCODINGS = ["", "text/plain", "base64", "b64", ...GZIP_ENCODINGS] as const;

/** The `encoding` of a cloud-config's `write_files`, in each of cloud-init's spellings. */
export const encoding = z.enum(ENCODINGS, "must be base64, gzip or gzip+base64, or left out").optional();

export function decodeContent(content: string | Uint8Array, name: z.output<typeof encoding> = ""): Buffer {
  const given = Buffer.from(content);
  const bytes = name.endsWith("64") ? (decodeBase64(given.toString()) ?? refuse("is not base64")) : given;
  return name.startsWith("gz") ? gunzip(bytes, MAX_FILE_BYTES) : bytes;
}
