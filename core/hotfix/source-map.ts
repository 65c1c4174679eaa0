// A map says which source in git becomes which file on the node. It may extend the built-in one.
import { Document, isScalar, visit } from "yaml";
import { z } from "zod";
import { AKS_DISTROS, DISTRO_ALIASES, resolveAlias } from "../basics/distros";
import { formatProblem, problemIf, refuse, throwIfAny } from "../basics/problems";
import type { Problem } from "../basics/problems";
import { nearestName, parse } from "../input/validate";
import { YamlDocument } from "../input/yaml";
import { findConflicts } from "../plan/conflicts";
import { nonEmpty, text } from "../spec/fields";
import { nodePath, permissions } from "../spec/files";
import { agentBakerMap } from "./agentbaker-map";

/** Normalises a path in the repository. The repository's top folder becomes the empty path. */
export function repositoryPath(path: string): string {
  const names = path.split(/[\\/]/).filter((name) => name !== "" && name !== ".");
  if (path.startsWith("/") || names.includes("..")) refuse("must be a path inside the repository");
  return names.join("/");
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

const mapSchema = z.strictObject({
  version: z.literal("1", "must be 1").optional(),
  extends: z.literal("agentbaker", "must be agentbaker, the only built-in map").optional(),
  watch: text(repositoryPath).optional(),
  remove: z.array(text(repositoryPath)).optional(),
  files: z.array(mappingSchema).optional(),
  unsupported: z.array(unsupportedSchema).default([]),
});

type MapFile = z.output<typeof mapSchema>;
export type Mapping = z.output<typeof mappingSchema>;

/** A map with everything that it extends merged in. */
export interface SourceMap {
  readonly watch: string;
  readonly files: readonly Mapping[];
  readonly unsupported: readonly z.output<typeof unsupportedSchema>[];
}

const EMPTY_MAP: SourceMap = { watch: "", files: [], unsupported: [] };

function checkRemoved({ remove = [] }: MapFile, builtIn: SourceMap): Problem[] {
  const known = [...builtIn.files, ...builtIn.unsupported].map(({ source }) => source);
  return remove.flatMap((source, index) => {
    if (known.includes(source)) return [];
    const nearest = nearestName(source, known);
    const advice = nearest ? `the nearest is "${nearest}"` : "`aks-bootstrap hotfix map` lists them";
    return [{ path: ["remove", index], message: `is not a source in the built-in map; ${advice}` }];
  });
}

function checkStandalone({ watch, files, remove }: MapFile): Problem[] {
  const required = "is required, unless the map has `extends: agentbaker`";
  return [
    ...problemIf(watch === undefined, ["watch"], required),
    ...problemIf(!files, ["files"], required),
    ...problemIf(remove, ["remove"], "needs `extends: agentbaker`, or there is nothing to remove from"),
  ];
}

function checkEntries({ files = [], unsupported }: MapFile, inherited: readonly Mapping[]): Problem[] {
  const conflicts = AKS_DISTROS.flatMap((distro) => {
    const claims = [
      ...inherited.map((mapping) => ({ ...mapping, field: ["extends"] })),
      ...files.map((mapping, index) => ({ ...mapping, field: ["files", index, "path"] })),
    ].filter(({ distros }) => distros.includes(distro));
    return findConflicts(claims, distro);
  });
  const mapped = files.map(({ source }) => source);
  const inBoth = unsupported.flatMap(({ source }, index) =>
    problemIf(mapped.includes(source), ["unsupported", index, "source"], "is also in files; keep one"),
  );
  return [...new Map(conflicts.map((problem) => [formatProblem(problem), problem])).values(), ...inBoth];
}

/** What is left of `builtIn`. An entry of the map's own takes over its path, but only on the distros that it names. */
function inherit({ files = [], unsupported, remove = [] }: MapFile, builtIn: SourceMap): SourceMap {
  const dropped = [...remove, ...unsupported.map(({ source }) => source)];
  const kept = builtIn.files.flatMap((mapping) => {
    const taken = files.filter(({ path }) => path === mapping.path).flatMap(({ distros }) => distros);
    const distros = mapping.distros.filter((distro) => !taken.includes(distro));
    return distros.length === 0 || dropped.includes(mapping.source) ? [] : [{ ...mapping, distros }];
  });
  const decided = [...dropped, ...files.map(({ source }) => source)];
  const undecided = builtIn.unsupported.filter(({ source }) => !decided.includes(source));
  return { ...builtIn, files: kept, unsupported: undecided };
}

export function readSourceMap(file: string): SourceMap {
  // A mode such as 0644 must stay as it was typed, and not become a number.
  const document = YamlDocument.read(file, (typed, resolved) =>
    typeof resolved === "number" ? typed : (resolved ?? undefined),
  );
  return document.interpret((value) => {
    const own = parse(mapSchema, value);
    const builtIn = own.extends ? agentBakerMap() : EMPTY_MAP;
    const inherited = inherit(own, builtIn);
    throwIfAny([
      ...(own.extends ? checkRemoved(own, builtIn) : checkStandalone(own)),
      ...checkEntries(own, inherited.files),
    ]);
    return {
      watch: own.watch ?? inherited.watch,
      files: [...inherited.files, ...(own.files ?? [])],
      unsupported: [...inherited.unsupported, ...own.unsupported],
    };
  });
}

/** The map as YAML that `readSourceMap` reads back. Fields that are false, and a list of all distros, are left out. */
export function renderSourceMap({ watch, files, unsupported }: SourceMap): string {
  const entries = files.map((mapping) => {
    const distros = mapping.distros.length < AKS_DISTROS.length && mapping.distros;
    return Object.fromEntries(Object.entries({ ...mapping, distros }).filter(([, value]) => value !== false));
  });
  const document = new Document({ version: 1, watch, files: entries, unsupported }, { aliasDuplicateObjects: false });
  visit(document, {
    Seq(_key, list): void {
      list.flow = list.items.every(isScalar);
    },
  });
  return document.toString({ lineWidth: 0, flowCollectionPadding: false });
}
