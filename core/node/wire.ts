// Between a node's state and the plan that the applier is given.
import { gzip, isText, sha256 } from "../basics/bytes";
import { isMarked } from "../basics/marks";
import { collect } from "../basics/problems";
import { setupScript } from "../compile/setups";
import { readBytes } from "../input/read";
import type { HealthCheck, Plan, StreamFile } from "../plan/plan";
import { digestOf } from "../plan/stream";
import { bytesOf, digestOfFile, installLinesOf } from "./state";
import type { NodeFile, NodeState } from "./state";

/** Each host stores its own copy, so text past this size is compressed. */
const PLAIN_TEXT_BYTES = 4096;
/** How long to wait for an earlier run, beyond its health check. */
const LOCK_SECONDS = 120;

/** The part of a node's state that a plan holds. `sources` has the local path of each file that is to stay on disk. */
export function fromPlan(
  plan: Plan,
  sources: ReadonlyMap<string, string> = new Map(),
): Pick<NodeState, "files" | "units" | "actions" | "requirements" | "hotfix"> {
  // A hotfix mostly has the same files for every distro.
  const inHotfix = new Set<string>();
  const contentOf = (file: StreamFile, isRepeat: boolean): NodeFile["content"] => {
    const source = sources.get(file.path);
    if ("steps" in file || source !== undefined) return { sha256: digestOf(file), source };
    const text = isText(file.content) ? file.content.toString() : undefined;
    if (text !== undefined && (file.content.length <= PLAIN_TEXT_BYTES || isMarked(text))) return text;
    return isRepeat ? { sha256: digestOf(file) } : { gzip: gzip(file.content).toString("base64") };
  };
  const convert = (file: StreamFile, isRepeat: boolean = false): NodeFile => {
    const { path, mode, hasDefaultMode, owner, kind } = file;
    const unusual = { hasDefaultMode: hasDefaultMode || undefined, owner, kind: kind === "file" ? undefined : kind };
    return { path, mode, ...unusual, content: contentOf(file, isRepeat) };
  };
  const sections = plan.sections.map(({ distros, base, patch, digest, files }) => ({
    ...{ distros, base, patch, digest },
    files: files.map((file) => convert(file, inHotfix.size === inHotfix.add(digestOf(file)).size)),
  }));
  return {
    files: plan.files.map((file) => convert(file)),
    units: plan.units,
    actions: plan.actions.map((action) => (action.kind === "setup" ? { ...action, script: undefined } : action)),
    requirements: plan.requirements,
    hotfix: plan.hotfix && { ...plan.hotfix, sections },
  };
}

/** All hosts of a fleet get the same bytes, which are read once. */
const sourcesByDigest = new Map<string, Buffer>();

function readSource({ path, content }: NodeFile): Buffer | undefined {
  if (typeof content === "string" || "gzip" in content || content.source === undefined) return undefined;
  const { sha256: digest, source } = content;
  const bytes = sourcesByDigest.get(digest) ?? collect([], [], () => readBytes(source));
  // The source's own path may be a secret.
  if (!bytes || (!sourcesByDigest.has(digest) && sha256(bytes) !== digest))
    throw new Error(
      `The source of ${path} has changed since the program read it. Nothing was changed; run the update again.`,
    );
  sourcesByDigest.set(digest, bytes);
  return bytes;
}

/** A file whose content is not at hand becomes a delta that cannot give its digest, and so serves only a dry run. */
export function planOf(node: NodeState, healthCheck?: HealthCheck): Plan {
  const known = new Map<string, Buffer>();
  const convert = (file: NodeFile): StreamFile => {
    const digest = digestOfFile(file);
    const { path, mode, hasDefaultMode, owner, kind = "file" } = file;
    const rest = { path, mode, hasDefaultMode, owner, kind };
    const content = bytesOf(file) ?? readSource(file) ?? known.get(digest);
    if (!content)
      return { ...rest, digest, steps: [{ start: 0, count: 0, text: Buffer.from(installLinesOf(file) ?? "") }] };
    known.set(digest, content);
    return { ...rest, content };
  };
  return {
    files: node.files.map(convert),
    units: node.units,
    actions: node.actions.map((action) =>
      action.kind === "setup" ? { ...action, script: setupScript(action) } : action,
    ),
    requirements: node.requirements,
    hotfix: node.hotfix,
    sections: node.hotfix?.sections.map((section) => ({ ...section, files: section.files.map(convert) })) ?? [],
    healthCheck,
    lockTimeoutSeconds: healthCheck && healthCheck.timeoutSeconds + LOCK_SECONDS,
  };
}
