// What must hold for a plan's files taken together.
import { hasReadOnlyUsr } from "../basics/distros";
import type { Distro } from "../basics/distros";
import { MAX_PLAN_BYTES, MAX_PLAN_FILES, MIB } from "../basics/limits";
import { formatField, refuse } from "../basics/problems";
import type { FieldPath, Problem } from "../basics/problems";

/** A path, and the field that asks for it. */
export interface Claim {
  readonly path: string;
  readonly field: FieldPath;
}

function foldersOf(path: string): string[] {
  return Array.from(path.matchAll(/(?<=.)\//g), ({ index }) => path.slice(0, index));
}

/** A clash is blamed on the later claim, so put what the user cannot change first. */
export function findConflicts(claims: readonly Claim[], distro: Distro): Problem[] {
  const problems: Problem[] = [];
  const files = new Map<string, Claim>();
  const folders = new Map<string, Claim>();
  for (const claim of claims) {
    const { path, field } = claim;
    const blame = (message: string): number => problems.push({ path: field, message: `${path} ${message}` });
    const twin = files.get(path);
    const nested = folders.get(path) ?? foldersOf(path).flatMap((folder) => files.get(folder) ?? [])[0];
    if (twin) blame(`is also written by ${formatField(twin.field)}; keep one`);
    if (nested) blame(`and ${nested.path}, from ${formatField(nested.field)}, cannot both be files`);
    // /bin, /sbin, /lib and /lib64 are links into /usr.
    if (hasReadOnlyUsr(distro) && /^\/(usr|bin|sbin|lib|lib64)(\/|$)/.test(path)) {
      blame(`is under /usr, which is read-only on ${distro}; use /etc or /opt`);
    }
    files.set(path, claim);
    for (const folder of foldersOf(path)) folders.set(folder, claim);
  }
  return problems;
}

/** Counts files as they are read, so that a plan is refused before all of it is in memory. */
export class PlanBudget {
  private bytes: number = 0;
  private files: number = 0;

  get isSpent(): boolean {
    return this.bytes > MAX_PLAN_BYTES || this.files > MAX_PLAN_FILES;
  }

  spend(content: Buffer): Buffer {
    this.bytes += content.length;
    this.files += 1;
    if (this.isSpent)
      refuse(`takes the plan past its limit of ${MAX_PLAN_BYTES / MIB} MiB and ${MAX_PLAN_FILES} files`);
    return content;
  }
}
