// Text that every field accepts, so that a spec can be rendered without some of its values.
// They are plain words, which no format quotes, and odd enough that nobody types them.
import { MASK } from "./token";

export const SECRET: string = "placeholder-7c1e4b-secret";
/** A value that is unknown in a preview, or was invalid. */
export const UNKNOWN: string = "placeholder-7c1e4b-unknown";
export const FROM_POOL: string = "placeholder-7c1e4b-pool";

export function isPlaceholder(text: string): boolean {
  return text.includes("placeholder-7c1e4b-");
}

export function showPlaceholders(text: string): string {
  return text.replaceAll(SECRET, MASK).replaceAll(UNKNOWN, "[unknown]").replaceAll(FROM_POOL, "[from the pool]");
}
