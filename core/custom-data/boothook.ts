// For cloud-init: a boothook, which runs earliest. cloud-init cuts the first line before it runs the rest.
import { gunzip, gzip } from "../bytes";
import { MAX_STREAM_BYTES } from "../limits";

const FIRST_LINE = "#cloud-boothook\n";

export function wrapInBoothook(script: string): Buffer {
  return gzip(FIRST_LINE + script);
}

export function unwrapBoothook(data: Buffer): string | undefined {
  const isGzip = data.toString("hex", 0, 2) === "1f8b";
  const text = (isGzip ? gunzip(data, MAX_STREAM_BYTES) : data).toString("latin1");
  return text.startsWith(FIRST_LINE) ? text.slice(FIRST_LINE.length) : undefined;
}
