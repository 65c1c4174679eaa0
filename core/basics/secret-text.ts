// Finds secrets by the text around them. docs/secrets.md lists exactly these patterns.

/** What stands in a diff, a log or an error in place of a secret. */
export const MASK: string = "[secret]";

export const TOKEN: RegExp = /^[a-z0-9]{6}\.[a-z0-9]{16}$/;

interface Found {
  readonly start: number;
  readonly end: number;
  /** The secret as it is meant, once it is no longer escaped. */
  readonly value: string;
}

/** Finds the last capture group of each match. That group must be at the end of the pattern. */
function findAll(text: string, pattern: RegExp, unescape: (typed: string) => string = String): Found[] {
  return Array.from(text.matchAll(pattern), (match) => {
    const [end, typed] = [match.index + match[0].length, match.at(-1) ?? ""];
    return { start: end - typed.length, end, value: unescape(typed) };
  });
}

/** The id, before the dot, is public. */
const TOKEN_SECRET = /(?<![a-z0-9])[a-z0-9]{6}\.([a-z0-9]{16})(?![a-z0-9])/g;

/** The second form is the end of a key whose start was cut off. */
const PRIVATE_KEYS = [
  /-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----\s*((?:(?!-----END )[^]){1,65536})/g,
  /^(?![^]{0,65536}?-----BEGIN )([^]{1,65536}?)(?=-----END [A-Z ]*PRIVATE KEY)/g,
];

function decodePercents(text: string): string {
  return new URLSearchParams(`text=${text.replace(/[+&]/g, encodeURIComponent)}`).get("text") ?? text;
}

/** As a URL parser does, this ends the credentials at the last @ before the path, and the user at the first colon. */
function findUrlCredentials(text: string): Found[] {
  return findAll(text, /:(?:\\*\/){2}([^\s"<>]{1,4096})/g).flatMap(({ start, value: rest }) => {
    const [authority = ""] = rest.split(/\\*[/?#]/, 1);
    // A colon with no port after it starts a password that has a / ? or # in it.
    const hasRawPassword = !authority.includes("@") && /^[^[$]*:(?![\d$]|$)|^[^[]*:\d+[a-z]/i.test(authority);
    const credentials = rest.slice(0, Math.max(0, (hasRawPassword ? rest : authority).lastIndexOf("@")));
    const from = credentials.indexOf(":") + 1;
    // A long name with no password is an access token.
    const isSecret = from > 0 ? from < credentials.length : credentials.length >= 20;
    const inner = findUrlCredentials(rest.slice(authority.length)).map(movedBy(start + authority.length));
    const value = decodePercents(credentials.slice(from));
    const own = { start: start + from, end: start + credentials.length, value };
    return isSecret ? [own, ...inner] : inner;
  });
}

function movedBy(offset: number): (found: Found) => Found {
  return ({ start, end, value }) => ({ start: start + offset, end: end + offset, value });
}

/** A character of a query as it is, or escaped for a URL, JSON, a shell or XML. */
function escaped(characters: string): string {
  const forms = Array.from(characters, (character) => {
    const [decimal, hex] = [character.charCodeAt(0), character.charCodeAt(0).toString(16)];
    return String.raw`\\*[${character}]|%(?:25)*${hex}|\\+(?:u00|x)${hex}|&#${decimal};|&#x${hex};`;
  });
  return `(?:${forms.join("|")})`;
}

const SIGNATURE_NAME = `(?:sig|(?:x-amz-|x-goog-)?signature)${escaped("=")}`;
const SIGNATURES = [
  new RegExp(String.raw`(?:${escaped("?&")}(?:amp;)*)${SIGNATURE_NAME}([^\s&"'<>\\]+)`, "gi"),
  // A SAS on its own may start with its signature.
  new RegExp(String.raw`(?<![\w-])${SIGNATURE_NAME}([\w%+/=-]{20,})`, "gi"),
];

const SECRET_KEY = /(secret|passw(or)?d|passphrase|token|(client|private|api|access|account)key(data)?|^auth)$/;
const JSON_KEY = /"((?:[^"\\\n]|\\.){1,200})"\s*:\s*(?=["\d-])/g;

export function isSecretKey(key: string): boolean {
  return SECRET_KEY.test(key.toLowerCase().replace(/[^a-z\d]/g, ""));
}

function parseString(literal: string): string {
  try {
    return String(JSON.parse(`"${literal}"`));
  } catch {
    return literal;
  }
}

/** Where the JSON string whose text begins at `start` ends. A loop, since a pattern would run out of stack on a large one. */
function endOfString(text: string, start: number): number {
  let at = start;
  while (at < text.length && text[at] !== '"' && text[at] !== "\n") at += text[at] === "\\" ? 2 : 1;
  return Math.min(at, text.length);
}

/** Fields of JSON wherever it stands: in a file of its own, in a script, or in another JSON string. */
function findJsonFields(text: string): Found[] {
  return Array.from(text.matchAll(JSON_KEY)).flatMap((match) => {
    const after = match.index + match[0].length;
    const start = text[after] === '"' ? after + 1 : after;
    const end = start > after ? endOfString(text, start) : start + text.slice(start, start + 64).search(/[^\d.eE+-]|$/);
    const value = parseString(text.slice(start, end));
    if (!isSecretKey(parseString(match[1] ?? ""))) {
      return findJsonFields(value).map((inner) => ({ start, end, value: inner.value }));
    }
    const isShown = value === "" || value.startsWith("${") || TOKEN.test(value.replace(MASK, "0".repeat(16)));
    return isShown ? [] : [{ start, end, value }];
  });
}

export function findSecrets(text: string): Found[] {
  return [
    findAll(text, TOKEN_SECRET),
    ...PRIVATE_KEYS.map((pattern) => findAll(text, pattern)),
    findUrlCredentials(text),
    ...SIGNATURES.map((pattern) => findAll(text, pattern, decodePercents)),
    findJsonFields(text),
  ].flat();
}

/** Each secret in `text`, both as it is written and as it is meant. */
export function secretsInText(text: string): string[] {
  return [...new Set(findSecrets(text).flatMap(({ start, end, value }) => [text.slice(start, end), value]))];
}

/** Puts one mask in place of each run of spans that touch. */
export function maskSpans(text: string, spans: readonly Pick<Found, "start" | "end">[]): string {
  let [masked, done] = ["", -1];
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start)) {
    if (start > done) masked += text.slice(Math.max(done, 0), start) + MASK;
    done = Math.max(done, end);
  }
  return masked + text.slice(Math.max(done, 0));
}

export function maskText(text: string): string {
  return maskSpans(text, findSecrets(text));
}
