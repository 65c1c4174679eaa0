/** What stands in a diff, a log or an error in place of a secret. */
export const MASK: string = "[secret]";

export const TOKEN: RegExp = /^[a-z0-9]{6}\.[a-z0-9]{16}$/;

const TOKEN_IN_TEXT = /(?<![a-z0-9])([a-z0-9]{6})\.([a-z0-9]{16})(?![a-z0-9])/g;

/** Hides the secret half of anything shaped like a bootstrap token. The id is public. */
export function maskTokens(text: string): string {
  return text.replace(TOKEN_IN_TEXT, `$1.${MASK}`);
}

export function tokenSecretsIn(text: string): string[] {
  return Array.from(text.matchAll(TOKEN_IN_TEXT), (match) => match[2] ?? "");
}
