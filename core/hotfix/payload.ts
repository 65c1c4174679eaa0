// A payload: AgentBaker's template-free cloud-config.
import { stringify } from "yaml";
import { z } from "zod";
import { decodeBase64, gunzip, gzip, isGzip } from "../bytes";
import { parse } from "../input/validate";
import { YamlDocument } from "../input/yaml";
import { MAX_FILE_BYTES } from "../limits";
import { findConflicts, PlanBudget } from "../plan/conflicts";
import type { PlanFile } from "../plan/plan";
import { collect, refuse, throwIfAny } from "../problems";
import type { Problem } from "../problems";
import { checkContent, nodePath, permissions, textOrBytes } from "../spec/files";

/** What an image derived from AKS's keeps for itself, whatever a package says. */
export const KEPT_BY_CUSTOM_IMAGES: string = "/opt/azure/containers/provision_start.sh";

const entrySchema = z.strictObject({
  path: nodePath,
  permissions: permissions.default("0644"),
  encoding: z.enum(["", "base64", "gzip"], "must be base64 or gzip, or left out").optional(),
  owner: z.enum(["root", "root:root"], "must be root").optional(),
  content: textOrBytes,
});

const payloadSchema = z.strictObject({ write_files: z.array(entrySchema) });

function decode({ path, encoding, content }: z.output<typeof entrySchema>): Buffer {
  const bytes = Buffer.from(content);
  if (encoding === "gzip") return gunzip(bytes, MAX_FILE_BYTES);
  if (!encoding && isGzip(bytes) && !path.endsWith("gz")) {
    refuse("is gzip data; add encoding: gzip, or give it as base64 to write it as it is");
  }
  return encoding === "base64" ? (decodeBase64(bytes.toString()) ?? refuse("is not base64")) : bytes;
}

export function checkHotfixContent(content: Buffer): Buffer {
  return content.length > 0 ? checkContent(content) : refuse("is empty, and a hotfix never empties a file");
}

/** Reads a payload whole, or refuses it whole. */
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
      // Going on could mean inflating one bomb after another.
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
