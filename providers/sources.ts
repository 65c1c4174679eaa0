// Large files, which the program passes as a path and a digest.
import { sha256 } from "../core/basics/bytes";
import { memoise } from "../core/basics/memoise";
import { readBytes } from "../core/input/read";
import { withContent } from "../core/plan/outline";
import type { OwnedPlan } from "../core/plan/plan";

/** All hosts of a fleet get the same bytes, which are read once. */
const readOnce = memoise((source) => {
  const content = readBytes(source);
  return { content, digest: sha256(content) };
});

/** `sources` has, by its path on the node, where each such file lies on this machine. */
export function withSources(plan: OwnedPlan, sources: Readonly<Record<string, string>> = {}): OwnedPlan {
  return withContent(plan, ({ path, digest }) => {
    const source = sources[path];
    if (source === undefined) return undefined;
    const found = readOnce(source);
    if (found.digest === digest) return found.content;
    throw new Error(`${source} has changed since the program read it. Nothing was changed; run the update again.`);
  });
}
