// Marks stand in for values that a spec does not have, or must not show. Every text field takes one, so the
// spec still compiles. They hold a random number of this process's own, so no text that a user types is a mark.
import { randomBytes } from "node:crypto";
import { MASK } from "./secret-text";

/** A value that Pulumi does not know yet, in input that has not been parsed. */
export const UNKNOWN: unique symbol = Symbol("unknown");

const SHOWN_AS = { secret: MASK, unknown: "[unknown]", invalid: "[invalid]", pool: "[from the pool]" } as const;

/** Marks are plain words, which no format quotes. */
const PREFIX = `mark${randomBytes(12).toString("hex")}`;

/** `serial` keeps the marks of one spec apart, so that two hidden values never look like one given twice. */
export function mark(kind: keyof typeof SHOWN_AS, serial: number = 0): string {
  return `${PREFIX}-${kind}-${String(serial).padStart(6, "0")}`;
}

/** What an `aks` spec leaves to its `NodePool`. */
export const FROM_POOL: string = mark("pool");

export function isMarked(value: unknown): boolean {
  return typeof value === "string" && value.includes(PREFIX);
}

/** Computes a value from `inputs`. If one of them is marked, so is the result. */
export function derive<T>(inputs: readonly string[], compute: () => T): T | string {
  return inputs.find(isMarked) ?? compute();
}

export function showMarks(text: string): string {
  return Object.entries(SHOWN_AS).reduce(
    (shown, [kind, words]) => shown.replace(new RegExp(`${PREFIX}-${kind}-\\d{6}`, "g"), words),
    text,
  );
}
