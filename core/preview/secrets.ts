// The secrets that are hidden even when nobody marked them.
import { NODE_PATHS } from "../basics/node-paths";
import type { Plan, StreamFile } from "../plan/plan";
import { MASK, maskTokens, tokenSecretsIn } from "../basics/token";

const JSON_CONFIGS: readonly string[] = [NODE_PATHS.controllerConfig, NODE_PATHS.flexConfig];
const SECRET_FIELD = /"\w*(?:secret|password|client_key)": "(?!\$\{)((?:[^"\\]|\\.)+)"/gi;
const URL_PASSWORD = /:\/\/[^\s/:@"]*:([^\s/@"]+)@/g;
const URL_SIGNATURE = /[?&]sig=([^\s&"']+)/g;

/** Shorter text turns up by chance, so hiding it everywhere would garble more than it protects. */
const MIN_SECRET_LENGTH = 4;

function captures(text: string, pattern: RegExp): string[] {
  return Array.from(text.matchAll(pattern), (match) => match[1] ?? "");
}

export function secretsInText(text: string): string[] {
  return [...tokenSecretsIn(text), ...captures(text, URL_PASSWORD), ...captures(text, URL_SIGNATURE)];
}

export function secretsInFile(file: StreamFile): string[] {
  if ("steps" in file) return [];
  const text = file.content.toString();
  if (file.kind === "secret-file") return [text.trim(), ...secretsInText(text)];
  const fields = JSON_CONFIGS.includes(file.path) ? captures(text, SECRET_FIELD) : [];
  return [...secretsInText(text), ...fields, ...fields.map((field) => String(JSON.parse(`"${field}"`)))];
}

export function secretsInPlan({ files, settings }: Plan): string[] {
  const query = settings.query ? [settings.query.slice(1)] : [];
  return [...new Set([...files.flatMap(secretsInFile), ...query, ...secretsInText(settings.curlrc ?? "")])];
}

/** The base64 characters that depend on `secret` alone, at each of its three alignments. */
function base64Forms(secret: string): string[] {
  const length = Buffer.byteLength(secret);
  return [0, 1, 2].map((offset) =>
    Buffer.from(" ".repeat(offset) + secret)
      .toString("base64")
      .slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + length) * 4) / 3)),
  );
}

export type Masker = (text: string) => string;

/** Hides `secrets`, plain or in base64, and whatever else looks like a token or a URL's password. */
export function masker(secrets: readonly string[]): Masker {
  const forms = secrets
    .filter((secret) => secret.length >= MIN_SECRET_LENGTH)
    .flatMap((secret) => [secret, ...(secret.length >= 2 * MIN_SECRET_LENGTH ? base64Forms(secret) : [])])
    .sort((a, b) => b.length - a.length);
  const hideCapture = (match: string, secret: string): string => {
    const at = match.lastIndexOf(secret);
    return match.slice(0, at) + MASK + match.slice(at + secret.length);
  };
  return (text) =>
    maskTokens(forms.reduce((masked, form) => masked.replaceAll(form, MASK), text))
      .replace(URL_PASSWORD, hideCapture)
      .replace(URL_SIGNATURE, hideCapture)
      .replace(SECRET_FIELD, hideCapture);
}
