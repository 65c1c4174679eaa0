// For cloud-init: a boothook, which runs earliest. cloud-init cuts the first line before it runs the rest.
import { gunzip, gzip, isGzip } from "../basics/bytes";
import { MAX_BOOT_SCRIPT_BYTES } from "../basics/limits";
import type { BootScript } from "./boot-script";

const FIRST_LINE = "#cloud-boothook\n";

export function wrapInBoothook([code, plan]: BootScript): Buffer {
  return gzip(FIRST_LINE + code, plan);
}

export function unwrapBoothook(data: Buffer): string | undefined {
  const text = (isGzip(data) ? gunzip(data, MAX_BOOT_SCRIPT_BYTES) : data).toString("latin1");
  return text.startsWith(FIRST_LINE) ? text.slice(FIRST_LINE.length) : undefined;
}
