// The packed package where most users run it: under Node 24, with the newest Pulumi SDK.
import assert from "node:assert/strict";
import fs from "node:fs";
import { delimiter, join } from "node:path";
import { CACHE } from "../../scripts/pulumi-cli/install";
import { exists, read, snapshot, write } from "../support/files";
import { must, run } from "../support/processes";
import { assertHidden, flex, TOKEN_SECRET } from "../support/specs";
import { Stack } from "../support/stack";
import { emptyProject, NAME, pack, projectFile } from "./project";

/** The user's own clients, each of a later major version than ours. */
const CLIENTS = { "@azure/arm-compute": 25, "@kubernetes/client-node": 2 };

const PROGRAM = `
  import * as pulumi from "@pulumi/pulumi";
  import { FlexNode, NodeConfig } from "${NAME}";
  import { loadSpec } from "${NAME}/core";

  const provider = { create: async () => ({ id: "1", outs: { version: process.version } }) };
  const later = () => new pulumi.dynamic.Resource(provider, "later", { version: undefined }).version;
  const config = new NodeConfig("c", {
    ...loadSpec("node.yaml"),
    provisioner: ${JSON.stringify(flex)},
    files: [{ path: "/versions", content: process.env.LATER ? pulumi.interpolate\`\${process.version} \${later()}\` : "none", permissions: "0644" },
      { path: "/private", content: "ours" }],
  });
  new FlexNode("n", { config, connection: { root: "node" } });`;

/** The folder that holds `node` and `npm`. They come from conda-forge, once. */
async function installNode24() {
  const prefix = join(CACHE, "nodejs-24");
  if (!exists(prefix, "complete")) {
    fs.rmSync(prefix, { recursive: true, force: true });
    await must("micromamba", ["create", "-qy", "-p", prefix, "-c", "conda-forge", "nodejs=24"]);
    write(prefix, { complete: "" });
  }
  return join(prefix, "bin");
}

describe("the installed package under Node 24, with the newest Pulumi SDK", () => {
  let bin: string, cwd: string;
  const withNode24 = (env) => ({ ...env, PATH: [bin, env.PATH].join(delimiter) });
  const options = () => ({ cwd, env: withNode24(process.env) });

  async function stackOf(program: string) {
    const stack = await Stack.open(write(cwd, { "Pulumi.yaml": projectFile("index.mjs"), "index.mjs": program }));
    stack.env = withNode24(stack.env);
    return stack;
  }

  before(async () => {
    [bin, cwd] = [await installNode24(), emptyProject()];
    const clients = Object.entries(CLIENTS).map(([name, major]) => `${name}@${major}`);
    await must("npm", ["install", await pack(), "@pulumi/pulumi@latest", ...clients], options());
  });

  it("installs beside the user's own Azure and Kubernetes clients, and loads none when it is imported", async () => {
    const majorsIn = (folder: string) =>
      Object.keys(CLIENTS).map((name) =>
        parseInt(JSON.parse(read(folder, "node_modules", name, "package.json")).version),
      );
    assert.deepEqual([majorsIn(cwd), majorsIn(join(cwd, "node_modules", NAME))], [Object.values(CLIENTS), [24, 1]]);

    // Unlike require.cache, a hook also sees what `import()` loads.
    const script = `require("module").registerHooks({ load: (url, context, next) => (console.log(url), next(url, context)) });
      for (const entry of ["", "/core", "/provider"]) require("${NAME}" + entry);`;
    const loaded = await must("node", ["-e", script], options());
    assert.match(loaded, /dist\/cluster\/api.js/);
    assert.doesNotMatch(loaded, /node_modules\/@(azure|kubernetes)\//);
  });

  it("loads its own Kubernetes client when it needs one", async () => {
    write(cwd, { kubeconfig: 'clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}]' });
    const { stderr } = await run(
      "node_modules/.bin/aks-bootstrap",
      ["status", "--kubeconfig", "kubeconfig"],
      options(),
    );
    assert.match(stderr, /Could not list .*ECONNREFUSED/);
  });

  it("comes up with a provider's warning, previews an unknown value with its impact, and is destroyed", async () => {
    const root = join(write(cwd, { "node/private": ["theirs", 0o600] }), "node");
    const originals = snapshot(root);
    const stack = await stackOf(PROGRAM);
    assert.match(await stack.up(), /warning: .*\/private/);
    assert.match(read(root, "etc/aks-flex-node/config.json"), new RegExp(TOKEN_SECRET));

    stack.env.LATER = "yes";
    assert.match(await stack.preview(), /\[unknown\][^]*impact.*restart/);
    await stack.up();
    assert.match(read(root, "versions"), /^v24\.\S+ v24\./);

    await stack.exported();
    await stack.destroy();
    assert.deepEqual(snapshot(root), originals);
    assertHidden(stack.transcript, TOKEN_SECRET);
  });

  it("prints the message of an invalid spec alone", async () => {
    const stack = await stackOf(PROGRAM.replace('"/private"', '"relative"'));
    const output = await stack.fails(/error: NodeConfig "c" is invalid:\s+files\[1\].path: /, "preview");
    assert.doesNotMatch(output, /error serializing property|\n +at /);
  });
});
