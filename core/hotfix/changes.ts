// What changed in the watched folder between the image's commit and the head.
import { compareText } from "../basics/bytes";
import { PlanBudget } from "../plan/conflicts";
import type { PlanFile } from "../plan/plan";
import { collect, refuse, throwIfAny } from "../basics/problems";
import type { Problem } from "../basics/problems";
import type { Repository, TreeEntry } from "./git";
import { repositoryPath } from "./map-schema";
import type { Mapping, SourceMap } from "./map-schema";
import { checkHotfixContent, KEPT_BY_CUSTOM_IMAGES } from "./payload";

export interface Change {
  readonly mapping: Mapping;
  readonly file: PlanFile;
  /** The content on the image, unless the source is new. */
  readonly old: Buffer | undefined;
}

export interface Comparison {
  readonly repository: Repository;
  readonly baseCommit: string;
  readonly headCommit: string;
  readonly map: SourceMap;
  /** Files or folders, from the top of the repository or from the watched folder. */
  readonly ignore: readonly string[];
  /** Whether an earlier version shipped this file. If so it ships again, even when reverted, for nodes that have the old fix. */
  readonly wasShipped: (mapping: Mapping) => boolean;
}

function toFile(mapping: Mapping, content: Buffer): PlanFile {
  const braces = content.indexOf("{{");
  if (braces >= 0 && !mapping.literal) {
    const line = content.toString("latin1", 0, braces).split("\n").length;
    refuse(`holds template syntax on line ${line}, which a node cannot render; if it is plain text, map it as literal`);
  }
  const isKept = mapping.keepOnCustomImage || mapping.path === KEPT_BY_CUSTOM_IMAGES;
  const kind = isKept ? "stock-file" : "file";
  return { path: mapping.path, mode: mapping.permissions, kind, content: checkHotfixContent(content) };
}

function refuseUnmapped(source: string, { unsupported }: SourceMap): never {
  const reason = unsupported.find((entry) => entry.source === source)?.reason;
  return refuse(
    reason === undefined
      ? "changed, but maps to no file on the node; add it to a map that you pass with --map, or pass --ignore"
      : `changed, but maps to no file on the node. ${reason} To build without it, pass --ignore.`,
  );
}

export function findChanges({ repository, baseCommit, headCommit, map, ignore, wasShipped }: Comparison): Change[] {
  const folder = map.watch && `${map.watch}/`;
  const base = repository.tree(baseCommit, folder);
  const head = repository.tree(headCommit, folder);
  if (base.size + head.size === 0)
    refuse(`neither commit has the watched folder, ${map.watch}; check --repo and --map`);
  const ignored = ignore.map((path) => `${repositoryPath(path)}/`);
  const isIgnored = (source: string): boolean =>
    ignored.some((path) => `${source}/`.startsWith(path) || `${folder}${source}/`.startsWith(path));

  const budget = new PlanBudget();
  const compare = (source: string, before: TreeEntry | undefined, after: TreeEntry | undefined): Change[] => {
    const isChanged = before?.object !== after?.object;
    const mapped = map.files.filter((mapping) => mapping.source === source);
    const mappings = isChanged ? mapped : mapped.filter(wasShipped);
    if (isIgnored(source) || (!isChanged && mappings.length === 0)) return [];
    if (!after) refuse("was deleted, and a hotfix only replaces files; restore it, or pass --ignore");
    if (mappings.length === 0) refuseUnmapped(source, map);
    if (!before && mappings.some(({ requireInBase }) => requireInBase))
      refuse("is new, so the image does not hold it, and a hotfix only replaces files; check --base, or pass --ignore");
    const content = budget.spend(repository.content(after));
    const old = before?.isRegularFile ? repository.content(before) : undefined;
    return mappings.map((mapping) => ({ mapping, file: toFile(mapping, content), old }));
  };

  const problems: Problem[] = [];
  const changes = [...new Set([...base.keys(), ...head.keys()])].flatMap((source) => {
    const found: Problem[] = [];
    const result = collect(found, [], () => compare(source, base.get(source), head.get(source)));
    problems.push(...found.map((problem) => ({ ...problem, file: folder + source })));
    return result ?? [];
  });
  throwIfAny(problems);
  return changes.sort((a, b) => compareText(a.file.path, b.file.path));
}
