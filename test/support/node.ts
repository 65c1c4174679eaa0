// Runs the applier, and whole boot scripts, against a throwaway root.
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { renderCustomData } from "../../core";
import { applierInput, migrateOnDemand } from "../../core/plan/invocation";
import type { HoldStep, RunMode } from "../../core/plan/invocation";
import { compile } from "../../core/compile/compile";
import { imagePlan } from "../../core/compile/delivery";
import type { Plan } from "../../core/plan/plan";
import { parseReport } from "../../core/plan/report";
import { encodePlan } from "../../core/plan/stream";
import { scratch } from "./files";
import type { Tree } from "./files";
import { run } from "./processes";
import type { RunOptions } from "./processes";

export const SCRIPTS = "/opt/azure/containers";

export const OS_RELEASE = {
  ubuntu: 'NAME="Ubuntu"\nID=ubuntu\nID_LIKE=debian\n',
  azurelinux: "ID=azurelinux\n",
  osguard: 'ID=azurelinux\nVARIANT_ID="osguard"\n',
  acl: "ID=azurelinux\nVARIANT_ID=azurecontainerlinux\n",
  flatcar: "ID=flatcar\nID_LIKE=coreos\n",
};

export function streamOf(spec, additions: Partial<Plan> = {}) {
  return encodePlan({ ...imagePlan(compile({ distro: "ubuntu", ...spec })), ...additions });
}

export const ownedBy = (id: string, more = {}) => ({ owner: { id, name: id, formerNames: [], ...more } });
export const checkedBy = (command: string, timeoutSeconds = 60) => ({ healthCheck: { command, timeoutSeconds } });

export const asFiles = (tree: Tree) =>
  Object.entries(tree).map(([path, entry]) => {
    const [content, mode] = Array.isArray(entry) ? entry : [entry, 0o644];
    return { path, content, permissions: mode.toString(8).padStart(4, "0") };
  });

export async function withReport(running: ReturnType<typeof run>) {
  const result = await running;
  const { lines = [], scriptOutput = "" } = parseReport(result.stdout) ?? {};
  return { ...result, lines, scriptOutput };
}

export function applyStream(root: string, stream: string, options: RunOptions & { mode?: RunMode | HoldStep } = {}) {
  return migrateOnDemand((applier) => {
    const input = applierInput(options.mode ?? "apply", root, stream, applier);
    return withReport(run("bash", ["--norc", "-s"], { input, ...options }));
  });
}

export const applyFiles = (root: string, tree: Tree, additions: Partial<Plan> = {}, options = {}) =>
  applyStream(root, streamOf({ files: asFiles(tree) }, additions), options);

/** The script that cloud-init or Ignition would run, opened without our own decoder. */
export function bootScript(customData: string) {
  const data = Buffer.from(customData, "base64");
  if (data[0] !== "{".charCodeAt(0)) return gunzipSync(data).toString().replace("#cloud-boothook\n", "");
  const { source } = JSON.parse(data.toString()).storage.files[0].contents;
  return gunzipSync(Buffer.from(source.split(",")[1], "base64")).toString();
}

export function boot(root: string, spec, env: NodeJS.ProcessEnv = {}) {
  const script = join(scratch({ script: bootScript(renderCustomData(spec)) }), "script");
  // In a group of its own, which is all that an injected kill can reach.
  return withReport(
    run("bash", [script, root], { env: { ...process.env, INSTANCE_ID: "vm-1", ...env }, detached: true }),
  );
}
