// What release 0.1 wrote: see test/fixtures/release-0.1/README.md.
import { join } from "node:path";
import { FIXTURES, read } from "./files";
import type { Tree } from "./files";

export const RELEASE = join(FIXTURES, "release-0.1");

/** A saved folder. Root made it, and a ledger names the files' owner, so that becomes whoever runs the tests. */
export function savedTree(file: string): Tree {
  const files = Object.entries<[string, number]>(JSON.parse(read(file))).map(([path, [content, mode]]) => {
    const text = path.endsWith("/ledger") ? content.replaceAll(" 0\t", ` ${process.getuid!()}\t`) : content;
    return [path, [Buffer.from(text, "latin1"), mode]];
  });
  return Object.fromEntries(files);
}
