import { spawnSync } from "node:child_process";
import { MAX_FILE_BYTES, MAX_PLAN_BYTES, MIB } from "../basics/limits";
import { refuse } from "../basics/problems";

export interface TreeEntry {
  readonly isRegularFile: boolean;
  readonly object: string;
  readonly size: number;
}

/** Reads commits, never the work tree, so line-ending settings and local edits play no part. */
export class Repository {
  constructor(private readonly folder: string) {}

  commit(ref: string): string {
    const { ok, output } = this.git("rev-parse", "--verify", "--quiet", "--end-of-options", `${ref}^{commit}`);
    return ok
      ? output.toString().trim()
      : refuse(`${ref} is not a commit in ${this.folder}; check it, or fetch more history`);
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
