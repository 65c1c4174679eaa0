// Hides secrets in text that people are shown.
import { memoiseFor } from "../basics/memoise";
import { findSecrets, MASK, maskSpans, maskText, secretsInText } from "../basics/secret-text";
import type { Plan, StreamFile } from "../plan/plan";

/** Shorter text turns up by chance, so hiding it everywhere would garble more than it protects. */
const MIN_SECRET_LENGTH = 4;
const FRAGMENT_LENGTH = 8;
const WORD = /[\p{L}\p{N}]{4,}/gu;
const LINE = /\S(.*\S)?/g;

const secretsInContent = memoiseFor((content: Buffer) => secretsInText(content.toString()));

export function secretsInFile(file: StreamFile): string[] {
  if ("steps" in file) return [];
  return [...(file.kind === "secret-file" ? [file.content.toString().trim()] : []), ...secretsInContent(file.content)];
}

export function secretsInPlan({ files, hotfix, healthCheck, actions }: Plan): string[] {
  const { query = "", proxy = "" } = hotfix?.download ?? {};
  const secrets = [
    ...files.flatMap(secretsInFile),
    query.slice(1),
    ...actions.flatMap(({ script = "" }) => secretsInText(script)),
    ...secretsInText(`${proxy}\n${healthCheck?.command ?? ""}`),
  ];
  return [...new Set(secrets)].filter(Boolean);
}

/** The base64 characters that depend on `secret` alone, at each of its three alignments. */
function base64Forms(secret: string): string[] {
  const length = Buffer.byteLength(secret);
  if (length < FRAGMENT_LENGTH) return [];
  return [0, 1, 2].map((offset) =>
    Buffer.from(" ".repeat(offset) + secret)
      .toString("base64")
      .slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + length) * 4) / 3)),
  );
}

export type Masker = (text: string) => string;

/** Hides `secrets`, plain, in a JSON string or in base64, and whatever else the text itself shows to be one. */
export function masker(secrets: readonly string[]): Masker {
  const long = secrets.filter((secret) => secret.length >= MIN_SECRET_LENGTH);
  const formsOf = (secret: string): string[] => [secret, JSON.stringify(secret).slice(1, -1), ...base64Forms(secret)];
  const longestFirst = [...new Set(long.flatMap(formsOf))].sort((a, b) => b.length - a.length);
  // `maskText` runs first, because it needs the text's JSON and URLs intact.
  return (text) => longestFirst.reduce((masked, form) => masked.replaceAll(form, MASK), maskText(text));
}

function piecesOf(text: string, pattern: RegExp): { start: number; piece: string }[] {
  return Array.from(text.matchAll(pattern), ({ index, 0: piece }) => ({ start: index, piece }));
}

/**
 * For what a user's command printed, which may be any part of a secret, and cut anywhere. It hides each
 * line, word and run of characters that `output` shares with one of `secrets`.
 */
export function maskFragments(output: string, secrets: readonly string[]): string {
  const windows = Array.from({ length: output.length - FRAGMENT_LENGTH + 1 }, (_, start) => ({
    start,
    piece: output.slice(start, start + FRAGMENT_LENGTH),
  }));
  const pieces = [...windows.filter(({ piece }) => piece.trim()), ...piecesOf(output, WORD), ...piecesOf(output, LINE)];
  // A secret may be far larger than the output, so each is read only once.
  const unseen = new Set(pieces.map(({ piece }) => piece));
  for (const secret of secrets.flatMap((each) => [each, ...base64Forms(each)])) {
    for (let at = 0; at + FRAGMENT_LENGTH <= secret.length; at++) unseen.delete(secret.slice(at, at + FRAGMENT_LENGTH));
    for (const pattern of [WORD, LINE]) for (const [piece] of secret.matchAll(pattern)) unseen.delete(piece);
  }
  const shared = pieces.filter(({ piece }) => !unseen.has(piece));
  const spans = shared.map(({ start, piece }) => ({
    start: start + piece.search(/\S/),
    end: start + piece.trimEnd().length,
  }));
  return maskSpans(output, [...spans, ...findSecrets(output)]);
}
