// A plan, and the user's own cloud-config or Ignition config, as people read them.
import { unescape } from "node:querystring";
import { gunzip, isGzip, isText, sha256 } from "../basics/bytes";
import { toYaml } from "../basics/formats";
import { MAX_FILE_BYTES } from "../basics/limits";
import { showMarks } from "../basics/marks";
import { unlessRefused } from "../basics/problems";
import { isSecretKey, MASK } from "../basics/secret-text";
import { isRecord, mapTree } from "../basics/tree";
import { readUserData } from "../input/user-data";
import { mergeActions, withoutPrelude } from "../plan/actions";
import { deltaAsText, requiredServicesOf, unitsOf } from "../plan/plan";
import type { Action, Plan, Section, StreamFile } from "../plan/plan";
import type { Masker } from "./secrets";

function showBinary(content: Buffer): string {
  return `[binary, ${content.length} bytes, sha256 ${sha256(content)}]`;
}

export function showContent(file: StreamFile, mask: Masker): string {
  if (file.kind === "secret-file") return MASK;
  if ("steps" in file) return mask(deltaAsText(file));
  if (!isText(file.content)) return showBinary(file.content);
  return mask(showMarks(file.content.toString()));
}

function showSection({ distros, base, patch, digest, files }: Section): string {
  const version = patch ? `${base ?? ""}.${patch}` : base && `for image ${base}`;
  const delivery = files.some((file) => file.before) ? "delta" : "inline";
  return [version, `on ${distros.join(", ")}`, digest ? `by url, sha256 ${digest}` : delivery]
    .filter(Boolean)
    .join("; ");
}

export function showMode({ mode, owner }: Pick<StreamFile, "mode" | "owner">): string {
  return owner ? `${mode} ${owner}` : mode;
}

function showAction({ kind, subject, script = "", paths = [] }: Action): string {
  const words = {
    drain: "drain",
    setup: subject,
    run: `run ${JSON.stringify(withoutPrelude(script))}`,
    restart: `restart ${subject}`,
    "try-restart": `restart ${subject} if it runs`,
    reload: `reload ${subject}`,
    reboot: "reboot",
  };
  return `${paths.join(", ") || "any file"}: ${words[kind]}\n`;
}

/** Leaves out what is not set. */
export function showValues(
  values: Readonly<Record<string, string | number | boolean | undefined>>,
  mask: Masker,
): Record<string, string> {
  return Object.fromEntries(
    Object.entries(values).flatMap(([name, value]) => (value ? [[name, mask(showMarks(String(value)))]] : [])),
  );
}

/** All that a plan says besides its files, under the names that the user gave it by. */
export function showSettings(plan: Plan, mask: Masker): Record<string, string> {
  const { hotfix, healthCheck } = plan;
  const download = hotfix?.download;
  const actions = mergeActions(plan.actions);
  const restartsOfAll = actions.filter(({ kind, paths }) => kind === "restart" && !paths);
  const others = actions.filter((action) => !restartsOfAll.includes(action));
  const shown = {
    imageVersion: hotfix?.imageVersion,
    customImage: hotfix?.customImage,
    hotfix: plan.sections.map(showSection).join("\n"),
    "hotfix.required": hotfix?.required,
    "hotfix.url": download && download.url + (download.query ?? ""),
    "hotfix.proxy": download?.proxy,
    "hotfix.follow": download?.follow,
    "hotfix.timeoutSeconds": download?.timeoutSeconds,
    noProxy: download?.noProxy.join(" "),
    additionalRequiredServices: requiredServicesOf(plan).join(" "),
    enabled: [...unitsOf(plan, "enable"), ...unitsOf(plan, "enable-in-background")].join(" "),
    disabled: unitsOf(plan, "disable").join(" "),
    masked: unitsOf(plan, "mask").join(" "),
    unmasked: unitsOf(plan, "unmask").join(" "),
    restart: restartsOfAll.map(({ subject }) => subject).join(" "),
    // A script is masked while it is still plain text.
    onChange: others.map((action) => showAction({ ...action, script: mask(action.script ?? "") })).join(""),
    controller: plan.controller?.unit,
    "healthCheck.command": healthCheck?.command,
    "healthCheck.timeoutSeconds": healthCheck?.timeoutSeconds,
  };
  return showValues(shown, mask);
}

/** All that is beneath one of these is hidden. */
const SECRET_SECTIONS = /^(chpasswd|passwordHash|httpHeaders|headers|keyFile|activation[-_]key|ssh_keys|wireguard)$/;
const DATA_URL = /^data:[^,]*?(;base64)?,(.*)$/s;

/** An Ignition config may hold others, which may hold more. */
const MAX_NESTING = 3;

function showBytes(bytes: Buffer, showText: Masker): string {
  const content = (isGzip(bytes) && unlessRefused(() => gunzip(bytes, MAX_FILE_BYTES))) || bytes;
  return isText(content) ? showText(content.toString()) : showBinary(content);
}

/** A file that not everyone may read is taken for a secret. cloud-init reads text as octal. */
function isPrivate({ permissions, mode = permissions }: Record<string, unknown>): boolean {
  const bits = typeof mode === "string" ? parseInt(mode.replace("0o", ""), 8) : mode;
  return typeof bits === "number" && (bits & 0o004) === 0;
}

function openFile(file: Record<string, unknown>): Record<string, unknown> {
  const { content, encoding } = file;
  if (isPrivate(file)) {
    const hidden = Object.keys(file).filter((key) => /^(contents?|append|source)$/.test(key) && file[key] !== true);
    return { ...file, ...Object.fromEntries(hidden.map((key) => [key, MASK])) };
  }
  const isBase64 = typeof encoding === "string" && encoding.trim().endsWith("64");
  const isEncoded = isBase64 && (typeof content === "string" || content instanceof Uint8Array);
  return isEncoded ? { ...file, content: Buffer.from(Buffer.from(content).toString(), "base64") } : file;
}

/** Nobody has marked the secrets of the user's own config, so it is parsed, and what each field is says whether it shows. */
export function showUserData(text: string, mask: Masker, nesting: number = 0): string {
  const config = nesting > MAX_NESTING ? undefined : unlessRefused(() => readUserData(text));
  if (config === undefined) return "[not shown, because it cannot be read]";
  const showText: Masker = (each) => mask(showMarks(each));
  const shown = mapTree(config, (value, path) => {
    const key = String(path.at(-1));
    if (SECRET_SECTIONS.test(key) || (isSecretKey(key) && (typeof value === "string" || typeof value === "number")))
      return MASK;
    // A command with an unquoted colon in it is a key.
    if (isRecord(value)) {
      const fields = Object.entries("path" in value ? openFile(value) : value);
      return Object.fromEntries(fields.map(([name, item]) => [showText(name), item]));
    }
    if (value instanceof Uint8Array) return showBytes(Buffer.from(value), showText);
    if (typeof value !== "string") return value;
    const [, isBase64, data] = DATA_URL.exec(value) ?? [];
    if (data === undefined) return showText(value);
    const isConfig = path[0] === "ignition" && path[1] === "config";
    const bytes = Buffer.from(unescape(data), isBase64 ? "base64" : "utf8");
    return showBytes(bytes, isConfig ? (inner) => showUserData(inner, mask, nesting + 1) : showText);
  });
  return typeof shown === "string" ? shown : toYaml(shown);
}
