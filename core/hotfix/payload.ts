// A payload: AgentBaker's template-free cloud-config.
import { stringify } from "yaml";
import { z } from "zod";
import { gzip, isGzip } from "../basics/bytes";
import { parse } from "../input/validate";
import { decodeContent, encoding } from "../input/user-data";
import { YamlDocument } from "../input/yaml";
import { findConflicts, PlanBudget } from "../plan/conflicts";
import type { PlanFile } from "../plan/plan";
import { collect, refuse, throwIfAny } from "../basics/problems";
import type { Problem } from "../basics/problems";
import { checkContent, nodePath, permissions, textOrBytes } from "../spec/files";

/** A custom image has its own version of this script, so no hotfix replaces it there. */
export const KEPT_BY_CUSTOM_IMAGES: string = "/opt/azure/containers/provision_start.sh";

const entrySchema = z.strictObject({
  path: nodePath,
  permissions: permissions.default("0644"),
  encoding,
  owner: z.enum(["root", "root:root"], "must be root").optional(),
  append: z.literal("false", "must be false, because a hotfix replaces whole files").optional(),
  defer: z.literal("false", "must be false, because a hotfix comes before provisioning").optional(),
  content: textOrBytes,
});

const payloadSchema = z.strictObject({ write_files: z.array(entrySchema) });

function decode(entry: z.output<typeof entrySchema>): Buffer {
  const bytes = decodeContent(entry.content, entry.encoding);
  const isPlain = !entry.encoding || entry.encoding === "text/plain";
  if (isPlain && isGzip(bytes) && !entry.path.endsWith("gz"))
    refuse("is gzip data; add encoding: gzip, or give it as base64 to write it as it is");
  return bytes;
}

export function checkHotfixContent(content: Buffer): Buffer {
  return content.length > 0 ? checkContent(content) : refuse("is empty, and a hotfix never empties a file");
}

/** Reads a payload. If any entry is invalid, refuses all of them. */
export function readPayload(file: string, keptPaths: readonly string[] = []): PlanFile[] {
  return YamlDocument.read(file).interpret((value) => {
    const entries = parse(payloadSchema, value).write_files;
    const claims = entries.map(({ path }, index) => ({ path, field: ["write_files", index, "path"] }));
    const problems: Problem[] = findConflicts(claims, "other");
    const budget = new PlanBudget();
    const files: PlanFile[] = [];
    for (const [index, entry] of entries.entries()) {
      const content = collect(problems, ["write_files", index, "content"], () =>
        budget.spend(checkHotfixContent(decode(entry))),
      );
      // Stop at the first bad entry, because each later one could also inflate to the size limit.
      if (!content) break;
      const isKept = entry.path === KEPT_BY_CUSTOM_IMAGES || keptPaths.includes(entry.path);
      files.push({ path: entry.path, mode: entry.permissions, kind: isKept ? "stock-file" : "file", content });
    }
    throwIfAny(problems);
    return files;
  });
}

export function renderPayload(files: readonly PlanFile[]): string {
  const entries = files.map(({ path, mode, content }) => ({
    path,
    permissions: mode,
    encoding: "gzip",
    owner: "root",
    content: gzip(content),
  }));
  return `#cloud-config\n${stringify({ write_files: entries }, { customTags: ["binary"], indentSeq: false })}`;
}
