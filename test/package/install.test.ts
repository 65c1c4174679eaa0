// Each way to install the package, under this Node and the Pulumi SDK that we develop with.
import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { renderCustomData } from "../../core";
import { exists, read, scratch, TOP, write } from "../support/files";
import { must, run } from "../support/processes";
import { assertHidden, flex, sample, SAMPLE_FILE, TOKEN_SECRET } from "../support/specs";
import { Stack } from "../support/stack";
import { emptyProject, NAME, pack, projectFile } from "./project";

const { devDependencies } = JSON.parse(read(TOP, "package.json"));
const PNPM = join(TOP, "node_modules/.bin/pnpm");

const BODY = `const config = new NodeConfig("c", { ...loadSpec("node.yaml"), provisioner: ${JSON.stringify(flex)} });
  new FlexNode("n", { config, connection: { root: "node" } });`;
const IMPORTS = {
  "index.cjs": `const { FlexNode, NodeConfig } = require("${NAME}"); const { loadSpec, renderCustomData } = require("${NAME}/core");`,
  "index.mjs": `import { FlexNode, NodeConfig } from "${NAME}"; import { loadSpec, renderCustomData } from "${NAME}/core";`,
};

/** The work tree as a repository of its own, so that uncommitted changes are tested too. */
async function gitUrl() {
  const folder = scratch();
  const files = await must("git", ["ls-files", "-co", "--exclude-standard"], { cwd: TOP });
  for (const file of files.split("\n").filter((each) => exists(TOP, each)))
    fs.cpSync(join(TOP, file), join(folder, file));
  await must(
    "bash",
    ["-ec", "git init -q; git add -A; git -c user.name=test -c user.email=test@example.com commit -qm all"],
    { cwd: folder },
  );
  return `git+file://${folder}`;
}

function install(manager: string, cwd: string, source: string) {
  const packages = [source, `@pulumi/pulumi@${devDependencies["@pulumi/pulumi"]}`];
  // pnpm builds a package from git only when it is told that it may.
  if (manager === "pnpm")
    return must(PNPM, ["add", "--prefer-offline", "--config.dangerouslyAllowAllBuilds", ...packages], { cwd });
  return must("npm", ["install", "--prefer-offline", ...packages], { cwd });
}

const programIn = (main: string) => ({ "Pulumi.yaml": projectFile(main), [main]: `${IMPORTS[main]}\n${BODY}` });

/** As under Jest, and before Node 20.19, `require` cannot load an ES module here. */
async function assertRenders(cwd: string) {
  const render = (...args: string[]) => must(process.execPath, ["--no-experimental-require-module", ...args], { cwd });
  assert.equal(
    await must("node_modules/.bin/aks-bootstrap", ["render", "node.yaml"], { cwd }),
    renderCustomData(sample),
  );
  for (const [main, imports] of Object.entries(IMPORTS)) {
    write(cwd, { [`render-${main}`]: `${imports}\nconsole.log(renderCustomData(loadSpec("node.yaml")));` });
    assert.equal(await render(`render-${main}`), renderCustomData(sample));
  }
}

async function installed(manager: string, source: string) {
  const cwd = emptyProject();
  await install(manager, cwd, source);
  assert.ok(!exists(cwd, "node_modules/@pulumi/azure-native") && !exists(cwd, "node_modules/@pulumi/command"));
  return cwd;
}

async function upFrom(cwd: string, main: string) {
  const stack = await Stack.open(write(cwd, programIn(main)));
  await stack.up();
  assert.match(read(cwd, "node/etc/aks-flex-node/config.json"), new RegExp(TOKEN_SECRET));
  return stack;
}

describe("the installed package", () => {
  let tarball: string;
  before(async () => (tarball = await pack()));

  it("renders from CommonJS and ESM, and type-checks strictly without azure-native: from git, by npm", async () => {
    const cwd = await installed("npm", await gitUrl());
    await assertRenders(cwd);
    write(cwd, { "check.ts": `import { NodeConfig } from "${NAME}";\nnew NodeConfig("c", { distro: "ubuntu" });` });
    const flags = ["--noEmit", "--strict", "--module", "node16", "--target", "es2022", "--types", "node"];
    const { stdout } = await run(join(TOP, "node_modules/.bin/tsc"), [...flags, "check.ts"], { cwd });
    assert.doesNotMatch(stdout, new RegExp(`^(check.ts|node_modules/${NAME})`, "m"));
    const { stderr } = await run(process.execPath, ["-e", `new (require("${NAME}").NodePool)("p", {})`], { cwd });
    assert.match(stderr, /NodePool needs @pulumi\/azure-native; run: npm install/);
  });

  it("renders from CommonJS and ESM, and runs pulumi up from ESM: from git, by pnpm", async () => {
    const cwd = await installed("pnpm", await gitUrl());
    await assertRenders(cwd);
    await (await upFrom(cwd, "index.mjs")).destroy();
  });

  it("renders from CommonJS and ESM: from a tarball, by pnpm", async () =>
    assertRenders(await installed("pnpm", tarball)));

  it("runs pulumi up from CommonJS, and shows no diff on a node after a move and an upgrade: from a tarball, by npm", async () => {
    const stack = await upFrom(await installed("npm", tarball), "index.cjs");
    const moved = join(scratch(), "moved");
    fs.renameSync(stack.folder, moved);
    stack.folder = moved;
    await stack.assertNoChange();

    const next = scratch();
    await must("tar", ["-xzf", tarball, "--strip-components=1", "-C", next]);
    write(next, {
      "package.json": JSON.stringify({ ...JSON.parse(read(next, "package.json")), version: "9.9.9", scripts: {} }),
      "dist/applier/text.js": read(next, "dist/applier/text.js").replace('APPLIER = "', 'APPLIER = ": newer\\n'),
      "dist/providers/index.js": `${read(next, "dist/providers/index.js")}\n// newer`,
    });
    await install("npm", moved, await pack(next));
    const diff = await stack.preview();
    assert.match(diff, /\+ \(package\) \| applier/);
    assert.doesNotMatch(diff, /Files|FlexNode/);
    await stack.refresh();
    await stack.exported();
    await stack.destroy();
    assertHidden(stack.transcript, TOKEN_SECRET);
  });

  it("gives CDK Terrain the same custom data", async () => {
    const env = { ...process.env, CDKTF_OUTDIR: scratch(), CHECKPOINT_DISABLE: "1" };
    await must(process.execPath, ["--require", "tsx/cjs", "examples/cdktn/main.ts", SAMPLE_FILE], { cwd: TOP, env });
    const { resource } = JSON.parse(read(env.CDKTF_OUTDIR, "stacks/pool/cdk.tf.json"));
    assert.equal(
      resource.azurerm_linux_virtual_machine_scale_set.gpu.custom_data,
      `\${sensitive("${renderCustomData(sample)}")}`,
    );
  });
});
