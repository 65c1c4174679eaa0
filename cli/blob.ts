// Opens custom data: ours, or another tool's, so that it can be compared with a spec before a move.
import PostalMime from "postal-mime";
import { z } from "zod";
import { decodeBase64, gunzip, isGzip } from "../core/basics/bytes";
import { parseJson } from "../core/basics/formats";
import { MAX_FILE_BYTES } from "../core/basics/limits";
import { NODE_PATHS } from "../core/basics/node-paths";
import { messageOf, refuse, SpecError, under } from "../core/basics/problems";
import { fieldAt } from "../core/basics/tree";
import { unpack } from "../core/custom-data/decode";
import { decodeText } from "../core/input/encoding";
import { refuseFile } from "../core/input/read";
import { parse } from "../core/input/validate";
import { decodeContent, encoding, ignitionParts, unitFilesOf } from "../core/input/user-data";
import { YamlDocument } from "../core/input/yaml";
import { PlanBudget } from "../core/plan/conflicts";
import { EMPTY_PLAN } from "../core/plan/plan";
import type { Plan, PlanFile } from "../core/plan/plan";
import { textOrBytes } from "../core/spec/files";

interface Foreign {
  readonly format: "cloud-config" | "ignition";
  readonly files: readonly PlanFile[];
  /** What else it does, such as `runcmd`. */
  readonly notShown: readonly string[];
}

/** Recognises a cloud-config as cloud-init does. `#cloud-config-archive` is another format. */
const CLOUD_CONFIG = /^\s*#cloud-config(?!-)/i;
const DEFAULT_MODE = 0o644;

function planFile(path: string, mode: number, content: Buffer): PlanFile {
  // Nobody has marked this data's secrets, so a file that only its owner may read is taken for one.
  // The files that we write too are the ones worth comparing, and masking knows what they hold.
  const isPrivate = (mode & 0o177) === 0 && !Object.values<string>(NODE_PATHS).includes(path);
  const isSecret = isPrivate || content.includes("PRIVATE KEY");
  return { path, mode: mode.toString(8).padStart(4, "0"), kind: isSecret ? "secret-file" : "file", content };
}

const cloudConfigFile = z.object({
  path: z.string(),
  permissions: z.union([z.string(), z.number()]).default(DEFAULT_MODE),
  encoding,
  content: textOrBytes.default(""),
  source: z.unknown().optional(),
  append: z.union([z.string(), z.boolean()]).default(false),
});
const cloudConfigSchema = z.looseObject({ write_files: z.array(cloudConfigFile).default([]) });

function readCloudConfig(text: string, name: string, budget: PlanBudget): Foreign {
  // cloud-init reads YAML 1.1, where 0644 is octal and 644 is not.
  const document = new YamlDocument(text, name, (typed, resolved, path) => {
    if (resolved === null) return undefined;
    return path.at(-1) === "permissions" && !typed.startsWith("0") ? resolved : typed;
  });
  return document.interpret((value) => {
    const { write_files: entries, ...rest } = parse(cloudConfigSchema, value ?? {});
    const notShown = Object.keys(rest);
    const files = entries.flatMap(({ path, permissions, content, source, append, ...entry }, index) => {
      const isAppended = /^(true|yes|on|1)$/i.test(String(append));
      if (source || isAppended) {
        notShown.push(`${path} (${isAppended ? "appended to" : "downloaded"})`);
        return [];
      }
      const mode = typeof permissions === "number" ? permissions : parseInt(permissions.replace("0o", ""), 8);
      const bytes = under(["write_files", index, "content"], () =>
        budget.spend(decodeContent(content, entry.encoding)),
      );
      return [planFile(path, Number.isNaN(mode) ? DEFAULT_MODE : mode, bytes)];
    });
    return { format: "cloud-config", files, notShown };
  });
}

async function readMultipart(data: Buffer, name: string, budget: PlanBudget): Promise<Foreign> {
  const { attachments, text } = await PostalMime.parse(data);
  const plainParts = text ? [{ mimeType: "text/plain", content: text }] : [];
  const parts = [...attachments, ...plainParts].map(({ mimeType, content }): Pick<Foreign, "files" | "notShown"> => {
    const bytes = typeof content === "string" ? Buffer.from(content) : Buffer.from(new Uint8Array(content));
    const part = inflate(bytes).toString();
    const isConfig = mimeType === "text/cloud-config" || CLOUD_CONFIG.test(part);
    return isConfig ? readCloudConfig(part, name, budget) : { files: [], notShown: [`a ${mimeType} part`] };
  });
  return {
    format: "cloud-config",
    files: parts.flatMap(({ files }) => files),
    notShown: parts.flatMap(({ notShown }) => notShown),
  };
}

/** `fetch` decodes a data URL by itself, with no connection. No other kind of URL ever reaches it. */
async function readDataUrl(url: `data:${string}`): Promise<Buffer> {
  const response = await fetch(url).catch(() => refuse("has a file whose data URL is damaged"));
  return Buffer.from(await response.arrayBuffer());
}

async function readIgnition(config: unknown, budget: PlanBudget): Promise<Foreign> {
  const { storage, systemd, ignition, ...rest } = parse(ignitionParts, config);
  const { files: entries, ...otherStorage } = storage ?? {};
  const notShown = [...Object.keys(otherStorage).map((key) => `storage.${key}`), ...Object.keys(rest)];
  const otherConfig = fieldAt(ignition, "config", "merge") ?? fieldAt(ignition, "config", "replace", "source");
  if (otherConfig) notShown.unshift("ignition.config");
  const files: PlanFile[] = [];
  for (const { path, mode, contents, append } of entries ?? []) {
    const source = contents?.source ?? "data:,";
    if (append || !source.startsWith("data:")) {
      notShown.push(`${path} (${append ? "appended to" : "downloaded"})`);
      continue;
    }
    const bytes = await readDataUrl(`data:${source.slice("data:".length)}`);
    const content = contents?.compression === "gzip" ? gunzip(bytes, MAX_FILE_BYTES) : bytes;
    files.push(planFile(path, mode ?? DEFAULT_MODE, budget.spend(content)));
  }
  for (const { path, contents } of unitFilesOf({ systemd }))
    if (contents) files.push(planFile(path, DEFAULT_MODE, Buffer.from(contents)));
  return { format: "ignition", files, notShown };
}

function inflate(data: Buffer): Buffer {
  return isGzip(data) ? gunzip(data, MAX_FILE_BYTES) : data;
}

/** Opens a cloud-config, a MIME archive of them, or an Ignition config. Returns nothing for anything else. */
async function openForeign(packed: Buffer, name: string): Promise<Foreign | undefined> {
  const data = inflate(packed);
  const text = data.toString();
  const budget = new PlanBudget();
  // A spec may start with any comment, and no cloud-config has a `distro` or `extends`.
  if (CLOUD_CONFIG.test(text) && !/^(distro|extends):/m.test(text)) return readCloudConfig(text, name, budget);
  if (/^(From .*\n)?(MIME-Version|Content-Type):/i.test(text)) return readMultipart(data, name, budget);
  const json = parseJson(text);
  return fieldAt(json, "ignition", "version") === undefined ? undefined : readIgnition(json, budget);
}

export interface Blob {
  /** What it is: its format, and our applier's digest or what we cannot show of another tool's. */
  readonly about: Readonly<Record<string, string>>;
  readonly plan: Plan;
  /** The user's own config, beside our plan. */
  readonly userData?: string;
}

export function userDataName(format: string | undefined): "ignition" | "cloudConfig" {
  return format === "ignition" ? "ignition" : "cloudConfig";
}

export const NOT_CUSTOM_DATA: string =
  "is not custom data made by this package, and neither a cloud-config nor an Ignition config";

async function open(data: Buffer, file: string): Promise<Blob | undefined> {
  const ours = unpack(data);
  if (ours) return { about: { format: ours.format, applier: ours.applier }, plan: ours.plan, userData: ours.userData };
  const foreign = await openForeign(data, file);
  if (!foreign) return isGzip(data) ? refuseFile(file, NOT_CUSTOM_DATA) : undefined;
  const { format, files, notShown } = foreign;
  const about: Record<string, string> = { format: `${format}, not made by this package` };
  if (notShown.length > 0) about.notShown = notShown.join(", ");
  return { about, plan: { ...EMPTY_PLAN, files } };
}

/** Opens custom data, in base64 or as a node keeps it. Returns nothing for text of another kind, such as a spec. */
export async function openBlob(bytes: Buffer, file: string): Promise<Blob | undefined> {
  try {
    const direct = await open(bytes, file);
    if (direct) return direct;
    const decoded = decodeBase64(decodeText(bytes));
    return decoded && (await open(decoded, file));
  } catch (error) {
    const namesFile = error instanceof SpecError && error.problems.some((problem) => problem.file !== undefined);
    if (namesFile) throw error;
    return refuseFile(file, messageOf(error));
  }
}
