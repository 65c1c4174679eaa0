// The line of a preview that says what an update will do to running nodes.
import { randomUUID } from "node:crypto";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import { z } from "zod";
import type { Impact } from "../core/compile/impact";

const impactSchema = z.object({ effects: z.string(), notes: z.array(z.string()) });

let folder: string | undefined;

function newFolder(): string {
  const made = mkdtempSync(join(tmpdir(), "aks-bootstrap-impact-"));
  process.on("exit", () => rmSync(made, { recursive: true, force: true }));
  return made;
}

/**
 * Only a provider knows what a node has now, and in a preview the engine passes nothing from it to the program. So the
 * provider leaves its answer in this file. Outside a preview there is none.
 */
export function newImpactFile(): string | undefined {
  if (!pulumi.runtime.isDryRun()) return undefined;
  folder ??= newFolder();
  return join(folder, randomUUID());
}

/** Waits until the engine has compared `resource`. The result is undefined if it stays as it is. */
export function impactOn(resource: pulumi.Resource, file: string | undefined): pulumi.Output<Impact | undefined> {
  return resource.urn.apply(() =>
    file !== undefined && existsSync(file) ? impactSchema.parse(JSON.parse(readFileSync(file, "utf8"))) : undefined,
  );
}

export function showImpact(resource: pulumi.Resource, label: string, lines: pulumi.Output<readonly string[]>): void {
  lines.apply((known) => Promise.all(known.map((line) => pulumi.log.info(`impact: ${label}: ${line}`, resource))));
}
