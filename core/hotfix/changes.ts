// What changed in the watched folder between the image's commit and the head.
import { spawnSync } from "node:child_process";
import { compareText } from "../basics/bytes";
import { MAX_FILE_BYTES, MAX_PLAN_BYTES, MIB } from "../basics/limits";
import { collect, refuse, throwIfAny } from "../basics/problems";
import type { Problem } from "../basics/problems";
import { PlanBudget } from "../plan/conflicts";
import type { PlanFile } from "../plan/plan";
import { checkHotfixContent, KEPT_BY_CUSTOM_IMAGES } from "./payload";
import { repositoryPath } from "./source-map";
import type { Mapping, SourceMap } from "./source-map";

interface TreeEntry {
  readonly isRegularFile: boolean;
  readonly object: string;
  readonly size: number;
}

/** Reads commits, never the work tree, so line-ending settings and local edits play no part. */
export class Repository {
  constructor(private readonly folder: string) {}

  commit(ref: string): string {
    const { ok, output } = this.git("rev-parse", "--verify", "--quiet", "--end-of-options", `${ref}^{commit}`);
    if (!ok) refuse(`${ref} is not a commit in ${this.folder}; check it, or fetch more history`);
    return output.toString().trim();
  }

  isAncestor(older: string, newer: string): boolean {
    return this.git("merge-base", "--is-ancestor", "--end-of-options", older, newer).ok;
  }

  /** The files under `folder`, by their path within it. */
  tree(commit: string, folder: string): Map<string, TreeEntry> {
    const listing = this.read("ls-tree", "-rlz", "--full-tree", commit, "--", folder || ".").toString();
    const entries = Array.from(listing.matchAll(/(\d+) \w+ (\w+) +(\S+)\t([^\0]+)\0/g));
    return new Map(
      entries.map(([, mode = "", object = "", size, path = ""]) => [
        path.slice(folder.length),
        { isRegularFile: mode.startsWith("100"), object, size: Number(size) },
      ]),
    );
  }

  content({ isRegularFile, object, size }: TreeEntry): Buffer {
    if (!isRegularFile) refuse("is a link or a submodule, not a file");
    if (size > MAX_FILE_BYTES) refuse(`is larger than the limit of ${MAX_FILE_BYTES / MIB} MiB`);
    return this.read("cat-file", "blob", object);
  }

  private read(...args: string[]): Buffer {
    const { ok, output, errors } = this.git(...args);
    return ok ? output : refuse(`git cannot read ${this.folder}: ${errors}`);
  }

  private git(...args: string[]): { ok: boolean; output: Buffer; errors: string } {
    const result = spawnSync("git", ["--literal-pathspecs", "-C", this.folder, ...args], { maxBuffer: MAX_PLAN_BYTES });
    if (result.error) refuse(`git could not be run: ${result.error.message}`);
    return { ok: result.status === 0, output: result.stdout, errors: result.stderr.toString().trim() };
  }
}

export interface Change {
  readonly mapping: Mapping;
  readonly file: PlanFile;
  /** The content on the image, unless the source is new. */
  readonly old: Buffer | undefined;
}

interface Comparison {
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
