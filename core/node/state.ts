// What a node is to have, as plain data. Pulumi's state holds it, so docs/formats.md lists its fields.
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { gunzip, sha256 } from "../basics/bytes";
import { MAX_FILE_BYTES } from "../basics/limits";
import { memoiseFor } from "../basics/memoise";
import { actionsOnLeaving } from "../plan/actions";
import {
  actionSchema,
  FILE_KINDS,
  hotfixOptionsSchema,
  requirementSchema,
  sectionSchema,
  unitSchema,
} from "../plan/plan";
import { encodeOwner } from "../plan/stream";

/** A short digest of each setting, by its name in the spec. */
export const digestsSchema: z.ZodRecord<z.ZodString, z.ZodString> = z.record(z.string(), z.string());

const fileSchema = z.object({
  path: z.string(),
  mode: z.string(),
  hasDefaultMode: z.boolean().optional(),
  owner: z.string().optional(),
  /** Absent for a plain `file`. */
  kind: z.enum(FILE_KINDS).optional(),
  /**
   * Text, or gzip in base64. A digest alone stands for the content of an earlier file, of the large `source` file on
   * the machine that runs Pulumi, or of a file that has been applied already.
   */
  content: z.union([
    z.string(),
    z.object({ gzip: z.string() }),
    z.object({ sha256: z.string(), source: z.string().optional(), install: z.string().optional() }),
  ]),
});

export const nodeStateSchema = z.object({
  files: z.array(fileSchema),
  units: z.array(unitSchema).readonly(),
  /** A `setup` action has no script here, because the release that applies it brings its own. */
  actions: z.array(actionSchema).readonly(),
  requirements: z.array(requirementSchema).readonly(),
  hotfix: hotfixOptionsSchema
    .extend({ sections: z.array(sectionSchema.extend({ files: z.array(fileSchema) })) })
    .optional(),
  /** Absent without a contract. */
  provisioner: z.enum(["aks", "custom", "flex"]).optional(),
  /** Without it, the Node has the machine's name. */
  nodeName: z.string().optional(),
  /** The Node's labels and taints. Absent without a contract. */
  registration: z
    .object({ labels: z.record(z.string(), z.string()), taints: z.array(z.string()).readonly() })
    .optional(),
  /** What only a new machine can bring: the `parts` that an instance records, and the `fields` behind them. */
  firstBoot: z.object({ parts: digestsSchema, fields: digestsSchema }).optional(),
  /** What only a new join can bring to a flex worker. */
  worker: digestsSchema.optional(),
  /** What `aks-bootstrap status` shows for a Node that has all this. */
  digest: z.string(),
});

export type NodeState = z.output<typeof nodeStateSchema>;
export type NodeFile = z.output<typeof fileSchema>;
export type Digests = z.output<typeof digestsSchema>;

export const EMPTY_NODE: NodeState = { files: [], units: [], actions: [], requirements: [], digest: "" };

/** Returns nothing for a file that is only a digest. */
export const bytesOf: (file: NodeFile) => Buffer | undefined = memoiseFor(({ content }: NodeFile) => {
  if (typeof content === "string") return Buffer.from(content);
  return "gzip" in content ? gunzip(Buffer.from(content.gzip, "base64"), MAX_FILE_BYTES) : undefined;
});

export const digestOfFile: (file: NodeFile) => string = memoiseFor((file: NodeFile) => {
  const { content } = file;
  return typeof content === "object" && "sha256" in content ? content.sha256 : sha256(bytesOf(file) ?? "");
});

/** The lines from which a dry run reads the links that enable a unit. */
export function installLines(content: Buffer | undefined): string | undefined {
  return content
    ?.toString()
    .match(/^[ \t]*(WantedBy|RequiredBy|Alias|Also)[ \t]*=.*/gm)
    ?.join("\n");
}

export function installLinesOf(file: NodeFile): string | undefined {
  return typeof file.content === "object" && "sha256" in file.content
    ? file.content.install
    : installLines(bytesOf(file));
}

/** Leaves out what neither a refresh nor a removal needs: the files' contents, and where to look for kubelet. */
export function outlineOf(node: NodeState): NodeState {
  const outline = (file: NodeFile): NodeFile => ({
    ...file,
    content: { sha256: digestOfFile(file), install: installLinesOf(file) },
  });
  const requirements = node.requirements.filter(({ kind }) => kind !== "kubelet");
  const { files, hotfix } = node;
  const sections = hotfix?.sections.map((section) => ({ ...section, files: section.files.map(outline) })) ?? [];
  return { ...node, requirements, files: files.map(outline), hotfix: hotfix && { ...hotfix, sections } };
}

/** The paths whose files differ, each with whether that is certain. Two names of an owner may mean one account. */
export function changedFiles(before: readonly NodeFile[], after: readonly NodeFile[]): Map<string, boolean> {
  const [was, is] = [before, after].map((files) => new Map(files.map((file) => [file.path, file])));
  const changed = new Map<string, boolean>();
  for (const { path } of [...after, ...before]) {
    const [old, file] = [was?.get(path), is?.get(path)];
    if (!old || !file || old.mode !== file.mode || digestOfFile(old) !== digestOfFile(file)) changed.set(path, true);
    else if (encodeOwner(old) !== encodeOwner(file)) changed.set(path, false);
  }
  return changed;
}

function hotfixIdentity({ hotfix }: NodeState): unknown {
  const sections = hotfix?.sections.map(({ distros, base, patch, digest, files }) => [
    [distros, base, patch, digest],
    files.map((file) => [file.path, file.mode, file.kind, digestOfFile(file)]),
  ]);
  const { url, follow } = hotfix?.download ?? {};
  return (sections?.length || follow) && [sections, hotfix?.imageVersion, hotfix?.customImage, hotfix?.required, url];
}

export function hasSameHotfix(before: NodeState, after: NodeState): boolean {
  return isDeepStrictEqual(hotfixIdentity(before) || undefined, hotfixIdentity(after) || undefined);
}

/** Whether a node that has `before` has nothing to get from `after`. Actions count only once a file changes. */
export function asksTheSame(before: NodeState, after: NodeState): boolean {
  const [was, is] = [before, after].map(({ units }) => units.map(({ name, state }) => `${state} ${name}`).sort());
  return (
    changedFiles(before.files, after.files).size === 0 && isDeepStrictEqual(was, is) && hasSameHotfix(before, after)
  );
}

/** `wanted`, with the actions of the files that have left it since `previous`. */
export function withLeavingActions(wanted: NodeState, previous: NodeState): NodeState {
  return { ...wanted, actions: [...wanted.actions, ...actionsOnLeaving(previous.actions, wanted.files)] };
}

/** All that a node may hold when a change from `previous` to `wanted` has not finished. */
export function withRemnants(wanted: NodeState, previous: NodeState): NodeState {
  const paths = new Set(wanted.files.map(({ path }) => path));
  const units = previous.units.filter((unit) => !wanted.units.some((each) => isDeepStrictEqual(each, unit)));
  return {
    ...withLeavingActions(wanted, previous),
    files: [...wanted.files, ...previous.files.filter(({ path }) => !paths.has(path))],
    units: [...wanted.units, ...units],
    hotfix: wanted.hotfix ?? previous.hotfix,
  };
}
