// How actions combine.
import type { Action } from "./plan";
import { ACTION_KINDS } from "./plan";

/** Puts actions in order, and makes one of those that do the same. */
export function mergeActions(actions: readonly Action[]): Action[] {
  const groups = new Map<string, [Action, ...Action[]]>();
  for (const action of actions) {
    const key = `${action.kind} ${action.script ?? action.subject}`;
    if (!groups.get(key)?.push(action)) groups.set(key, [action]);
  }
  const merged = Array.from(groups.values(), (group) => ({
    ...group[0],
    isOptional: group.every(({ isOptional }) => isOptional),
    paths: group.every(({ paths }) => paths) ? [...new Set(group.flatMap(({ paths = [] }) => paths))] : undefined,
  }));
  return merged.sort((a, b) => ACTION_KINDS.indexOf(a.kind) - ACTION_KINDS.indexOf(b.kind));
}

/**
 * The actions of an earlier plan, for its files that are not among `files`. They start no unit, and a script that
 * fails only warns, because what it calls may be leaving too, and nobody can edit it any more.
 */
export function actionsOnLeaving(earlier: readonly Action[], files: readonly { readonly path: string }[]): Action[] {
  const staying = new Set(files.map(({ path }) => path));
  return earlier.flatMap((action): Action[] => {
    const paths = action.paths?.filter((path) => !staying.has(path)) ?? [];
    const kind = action.kind === "restart" ? "try-restart" : action.kind;
    return paths.length > 0 ? [{ ...action, kind, isOptional: true, paths }] : [];
  });
}

/** During a boot, units wait for the applier, so a script that waited for a unit would deadlock. */
const SCRIPT_PRELUDE =
  'set -e; umask 022; [[ $AKS_BOOTSTRAP_MODE == apply ]] || { systemctl() { command systemctl --no-block "$@"; }; export -f systemctl; }; ';

/** The prelude shares the script's first line, so that bash's errors give the user's own line numbers. */
export function withPrelude(script: string): string {
  return SCRIPT_PRELUDE + script;
}

export function withoutPrelude(script: string): string {
  return script.replace(SCRIPT_PRELUDE, "");
}
