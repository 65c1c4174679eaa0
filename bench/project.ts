// A Pulumi project in a scratch folder, on a local backend.
import { symlinkSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { buildSync } from "esbuild";
import { z } from "zod";
import { offlineEnvironment, pulumiFolder } from "../scripts/pulumi-cli/install";
import { folderWith, run, TOP } from "./measure";

export const UP: readonly string[] = ["up", "--yes", "--skip-preview", "--parallel", "64"];

const exportSchema = z.object({ deployment: z.object({ resources: z.array(z.looseObject({ urn: z.string() })) }) });

export interface Project {
  readonly options: { cwd: string; env: NodeJS.ProcessEnv };
  /** Sets what the program finds in `given`. */
  give(given: unknown): void;
  pulumi(args: readonly string[]): Promise<string>;
  /** Of the resources whose URNs hold `part`, in kilobytes, without the indentation. */
  stateSize(part: string): Promise<number>;
}

/** The tests' stand-in for the azure-native plugin. */
function azurePlugin(): string {
  const folder = folderWith({ "pulumi-resource-azure-native": '#!/bin/sh\nexec node "$0.js" "$@"\n' }, 0o755);
  symlinkSync(join(TOP, "node_modules"), join(folder, "node_modules"));
  buildSync({
    entryPoints: [join(TOP, "test/stand-ins/azure-native.ts")],
    outfile: join(folder, "pulumi-resource-azure-native.js"),
    bundle: true,
    platform: "node",
    packages: "external",
  });
  return folder;
}

export async function project(program: string): Promise<Project> {
  const cwd = folderWith({
    "Pulumi.yaml": "name: bench\nruntime: {name: nodejs, options: {typescript: false}}\n",
    "package.json": "{}",
    "azure.json": '{"calls": [], "scaleSets": {}}',
    "index.js": `const { FlexFleet, FlexNode, NodeConfig, NodePool } = require("pulumi-aks-bootstrap");
      const given = require("./given.json");\n${program}`,
  });
  symlinkSync(join(TOP, "node_modules"), join(cwd, "node_modules"));
  const env = offlineEnvironment([azurePlugin(), await pulumiFolder()].join(delimiter), cwd);
  const options = { cwd, env: { ...env, AZURE_STAND_IN: join(cwd, "azure.json") } };
  const pulumi = (args: readonly string[]): Promise<string> => run("pulumi", args, options);
  await pulumi(["stack", "init", "bench"]);
  return {
    options,
    pulumi,
    give: (given) => writeFileSync(join(cwd, "given.json"), JSON.stringify(given)),
    async stateSize(part) {
      const { resources } = exportSchema.parse(JSON.parse(await pulumi(["stack", "export"]))).deployment;
      return JSON.stringify(resources.filter(({ urn }) => urn.includes(part))).length / 1024;
    },
  };
}
