// The fields of a map, which says which source in git becomes which file on the node.
import { z } from "zod";
import { AKS_DISTROS, DISTRO_ALIASES, resolveAlias } from "../basics/distros";
import { refuse } from "../basics/problems";
import { nonEmpty, text } from "../spec/fields";
import { nodePath, permissions } from "../spec/files";

/** Normalises a path in the repository. The repository's top folder becomes the empty path. */
export function repositoryPath(path: string): string {
  const names = path.split(/[\\/]/).filter((name) => name !== "" && name !== ".");
  return path.startsWith("/") || names.includes("..")
    ? refuse("must be a path inside the repository")
    : names.join("/");
}

const mappingSchema = z.strictObject({
  source: text(repositoryPath),
  path: nodePath,
  permissions: permissions.default("0744"),
  distros: z
    .array(z.enum([...AKS_DISTROS, ...DISTRO_ALIASES]).transform((name) => resolveAlias(name)))
    .min(1, "must name a distro; leave it out for all five")
    .default([...AKS_DISTROS]),
  keepOnCustomImage: z.boolean().default(false),
  literal: z.boolean().default(false),
  requireInBase: z.boolean().default(false),
  warning: nonEmpty.optional(),
});

const unsupportedSchema = z.strictObject({ source: text(repositoryPath), reason: nonEmpty });

export const mapSchema = z.strictObject({
  version: z.literal("1", "must be 1").optional(),
  extends: z.literal("agentbaker", "must be agentbaker, the only built-in map").optional(),
  watch: text(repositoryPath).optional(),
  remove: z.array(text(repositoryPath)).optional(),
  files: z.array(mappingSchema).optional(),
  unsupported: z.array(unsupportedSchema).default([]),
});

export type MapFile = z.output<typeof mapSchema>;
export type Mapping = z.output<typeof mappingSchema>;

/** A map with everything that it extends merged in. */
export interface SourceMap {
  readonly watch: string;
  readonly files: readonly Mapping[];
  readonly unsupported: readonly z.output<typeof unsupportedSchema>[];
}
