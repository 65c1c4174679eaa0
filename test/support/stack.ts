// A Pulumi project in a scratch folder, run by the real CLI on a local backend.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { delimiter, join } from "node:path";
import { buildSync } from "esbuild";
import { offlineEnvironment } from "../../scripts/pulumi-cli/install";
import { exists, read, scratch, TOP, write } from "./files";
import { start } from "./processes";
import { Project } from "./project";

export { DESTROY, UP } from "./project";

const PRELUDE = `const pulumi = require("@pulumi/pulumi");
const { BootstrapToken, NodeConfig, NodePool, FlexNode, FlexFleet } = require("pulumi-aks-bootstrap");
const given = require("./given.json");
`;

/** On a new machine, files that run side by side wait here for one build, outside any test's timeout. */
const PULUMI_FOLDER = execFileSync("flock", ["scripts/pulumi-cli", "node_modules/.bin/tsx", "scripts/pulumi-path.ts"], {
  cwd: TOP,
  encoding: "utf8",
  stdio: ["ignore", "pipe", "inherit"],
}).trim();

const PLUGINS = ["azure-native", "command"];
let pluginFolder: string | undefined;

/** They are compiled once, because the engine starts them anew in every run. */
function standIns() {
  if (pluginFolder && exists(pluginFolder)) return pluginFolder;
  const launchers = PLUGINS.map((name) => [
    `pulumi-resource-${name}`,
    [`#!/bin/sh\nexec node "\${0%/*}/${name}.js" "$@"\n`, 0o755],
  ]);
  const outdir = scratch(Object.fromEntries(launchers));
  fs.symlinkSync(join(TOP, "node_modules"), join(outdir, "node_modules"));
  const entryPoints = PLUGINS.map((name) => join(TOP, `test/stand-ins/${name}.ts`));
  buildSync({ entryPoints, outdir, bundle: true, platform: "node", packages: "external" });
  return (pluginFolder = outdir);
}

export class Stack extends Project {
  env: NodeJS.ProcessEnv = {};

  constructor(public folder: string) {
    super();
  }

  /** `program` is JavaScript that sees the package's components, `pulumi`, and the `given` values. */
  static async create(program: string, given = {}) {
    const folder = scratch({
      "Pulumi.yaml": "name: test\nruntime: {name: nodejs, options: {typescript: false}}\n",
      "package.json": "{}",
      "index.js": PRELUDE + program,
      "given.json": JSON.stringify(given),
    });
    fs.symlinkSync(join(TOP, "node_modules"), join(folder, "node_modules"));
    return Stack.open(folder);
  }

  static async open(folder: string) {
    const stack = new Stack(folder);
    const cli = [standIns(), PULUMI_FOLDER].join(delimiter);
    stack.env = { ...offlineEnvironment(cli, stack.home), AZURE_STAND_IN: join(stack.home, "azure.json") };
    await stack.must("stack", "init", "dev");
    return stack;
  }

  set(changes) {
    write(this.folder, {
      "given.json": JSON.stringify({ ...JSON.parse(read(this.folder, "given.json")), ...changes }),
    });
    return this;
  }

  /** Starts the CLI in a process group of its own. */
  start(...args: string[]) {
    const env = { ...this.env, PULUMI_STACK: "dev" };
    return start("pulumi", [...args, "--non-interactive", "--color", "never"], {
      cwd: this.folder,
      env,
      detached: true,
    });
  }

  async run(...args: string[]) {
    const result = await this.start(...args).result;
    this.transcript += result.output;
    return result;
  }

  exported = () => this.must("stack", "export");
  outputs = async () => JSON.parse(await this.must("stack", "output", "--json"));
  resources = async () => JSON.parse(await this.exported()).deployment.resources ?? [];
}
