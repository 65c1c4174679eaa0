import { randomInt } from "node:crypto";

function randomText(length: number): string {
  return Array.from({ length }, () => randomInt(36).toString(36)).join("");
}

export function newToken(): string {
  return `${randomText(6)}.${randomText(16)}`;
}
