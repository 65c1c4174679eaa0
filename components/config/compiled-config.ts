// A spec is rendered twice: as it is, for the node, and with placeholders for its secrets, for people.
import type * as pulumi from "@pulumi/pulumi";
import { planNode } from "../../core/compile/compile";
import type { NodePlan } from "../../core/compile/compile";
import type { Sources } from "../../core/compile/sources";
import { formatField, SpecError, startsWith } from "../../core/basics/problems";
import type { FieldPath } from "../../core/basics/problems";
import { SECRET, UNKNOWN } from "../../core/basics/marks";
import { isRecord, mapTree } from "../../core/basics/tree";
import type { Resolved } from "../inputs";

export interface Rendering {
  /** In a preview, this holds placeholders for what is unknown. */
  readonly plan: NodePlan;
  readonly masked: NodePlan;
  /** The values that came in as Pulumi secrets, by field. */
  readonly secrets: Readonly<Record<string, string>>;
}

export interface RenderedSpec {
  /** Absent in a preview where more than text is unknown, such as a whole map. */
  readonly rendering: Rendering | undefined;
  readonly known: pulumi.Output<true>;
}

/** These decide which files exist, so they show even when they come from a secret. */
const STRUCTURE = new RegExp(
  String.raw`^(apiVersion|distro|imageVersion|provisioner\.(kind|networkPlugin)|hotfix\.(path|delivery|timeoutSeconds)` +
    String.raw`|files\[\d+\]\.\w+|nspawn\.machines\[\d+\]|contract\.taints\[\d+\]\.effect)$`,
);

function isSecretAt({ secretPaths }: Resolved, path: FieldPath): boolean {
  return secretPaths.some((secret) => startsWith(path, secret));
}

/** A file with secret content is a secret file, with the mode that it would have had anyway. */
function markSecretFiles(resolved: Resolved): unknown {
  return mapTree(resolved.value, (file, path) => {
    const isFile = path.length === 2 && path[0] === "files" && isRecord(file);
    if (!isFile || file.secret === true) return file;
    const isSecret = ["content", "source"].some((field) => isSecretAt(resolved, [...path, field]));
    return isSecret ? { ...file, secret: true, permissions: file.permissions ?? "0644" } : file;
  });
}

function hideSecrets(spec: unknown, resolved: Resolved): { hidden: unknown; secrets: Record<string, string> } {
  const secrets: Record<string, string> = {};
  const hidden = mapTree(spec, (value, path) => {
    const field = formatField(path);
    const isMapValue = /^contract\.(labels|kubeletFlags)\W/.test(field);
    const isText = typeof value === "string" || typeof value === "number" || (typeof value === "boolean" && isMapValue);
    if (!isText || value === UNKNOWN || !isSecretAt(resolved, path) || STRUCTURE.test(field)) return value;
    secrets[field] = String(value);
    // A token's id is public, and shows that the token has changed.
    return field === "contract.bootstrapToken" ? `${String(value).trim().slice(0, 6)}.${SECRET}` : SECRET;
  });
  return { hidden, secrets };
}

function unknownPaths(tree: unknown): FieldPath[] {
  const paths: FieldPath[] = [];
  mapTree(tree, (value, path) => {
    if (value === UNKNOWN) paths.push(path);
    return value;
  });
  return paths;
}

/** Runs a validation. Returns nothing when it trips over a value that is not known yet. */
function unlessUnknown<T>(value: unknown, validate: () => T): T | undefined {
  try {
    return validate();
  } catch (error) {
    const isUnknown = (path: FieldPath): boolean =>
      unknownPaths(value).some(
        (unknown) => startsWith(path, unknown) || (path.length > 1 && startsWith(unknown, path)),
      );
    if (error instanceof SpecError && error.problems.some(({ path }) => isUnknown(path))) return undefined;
    throw error;
  }
}

export function renderSpec(resolved: Resolved, sources: Sources): RenderedSpec {
  const spec = markSecretFiles(resolved);
  const { hidden, secrets } = hideSecrets(spec, resolved);
  const plan = unlessUnknown(spec, () => planNode(spec, sources));
  const hasSecrets = Object.keys(secrets).length > 0;
  return {
    rendering: plan && { plan, masked: hasSecrets ? planNode(hidden, sources) : plan, secrets },
    known: resolved.known,
  };
}
