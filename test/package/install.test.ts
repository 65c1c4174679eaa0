// The package as users get it. These tests install from the npm registry.
import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { renderCustomData } from "../../core";
import { exists, read, scratch, TOP, write } from "../support/files";
import { must, run } from "../support/processes";
import { assertHidden, flex, sample, SAMPLE_FILE, SAMPLE_TEXT, TOKEN_SECRET } from "../support/specs";
import { Stack } from "../support/stack";

const { devDependencies } = JSON.parse(read(TOP, "package.json"));
const NAME = "pulumi-aks-bootstrap";
const PNPM = join(TOP, "node_modules/.bin/pnpm");

// npm hands its flags down to us, and a package from git is built by a script.
delete process.env.npm_config_ignore_scripts;

const BODY = `const config = new NodeConfig("c", { ...loadSpec("node.yaml"), provisioner: ${JSON.stringify(flex)} });
  new FlexNode("n", { config, connection: { root: "node" } });`;
const IMPORTS = {
  "index.cjs": `const { FlexNode, NodeConfig } = require("${NAME}"); const { loadSpec, renderCustomData } = require("${NAME}/core");`,
  "index.mjs": `import { FlexNode, NodeConfig } from "${NAME}"; import { loadSpec, renderCustomData } from "${NAME}/core";`,
};

async function pack(folder: string) {
  const destination = scratch();
  await must("npm", ["pack", "--ignore-scripts", "--pack-destination", destination], { cwd: folder });
  return join(destination, fs.readdirSync(destination)[0]);
}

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

function programIn(main: string) {
  return {
    "Pulumi.yaml": `name: test\nmain: ${main}\nruntime: {name: nodejs, options: {typescript: false}}\n`,
    [main]: `${IMPORTS[main]}\n${BODY}`,
    [`render-${main}`]: `${IMPORTS[main]}\nconsole.log(renderCustomData(loadSpec("node.yaml")));`,
  };
}

describe("the installed package", () => {
  const sources = {};
  const projects = {};
  before(async () => Object.assign(sources, { tarball: await pack(TOP), git: await gitUrl() }));

  for (const source of ["tarball", "git"]) {
    for (const manager of ["npm", "pnpm"]) {
      it(`renders and runs pulumi up, from CommonJS and ESM: a ${source} by ${manager}`, async () => {
        const cwd = (projects[`${source} ${manager}`] = scratch({
          "package.json": '{"private": true}',
          "node.yaml": SAMPLE_TEXT,
        }));
        await install(manager, cwd, sources[source]);
        assert.ok(!exists(cwd, "node_modules/@pulumi/azure-native"));
        assert.equal(
          await must(join(cwd, "node_modules/.bin/aks-bootstrap"), ["render", "node.yaml"], { cwd }),
          renderCustomData(sample),
        );
        for (const main of Object.keys(IMPORTS)) {
          write(cwd, programIn(main));
          assert.equal(await must(process.execPath, [`render-${main}`], { cwd }), renderCustomData(sample));
          const stack = await Stack.open(cwd);
          await stack.up();
          assert.match(read(cwd, "node/etc/aks-flex-node/config.json"), new RegExp(TOKEN_SECRET));
          await stack.destroy();
        }
      });
    }
  }

  it("type-checks strictly without the optional peers, and names each where it is needed", async () => {
    const cwd = write(projects["tarball npm"], {
      "check.ts": `import { NodeConfig } from "${NAME}";\nnew NodeConfig("c", { distro: "ubuntu" });`,
    });
    const flags = ["--noEmit", "--strict", "--module", "node16", "--target", "es2022", "--types", "node"];
    const { stdout } = await run(join(TOP, "node_modules/.bin/tsc"), [...flags, "check.ts"], { cwd });
    assert.doesNotMatch(stdout, new RegExp(`^(check.ts|node_modules/${NAME})`, "m"));
    const { stderr } = await run(process.execPath, ["-e", `new (require("${NAME}").NodePool)("p", {})`], { cwd });
    assert.match(stderr, /NodePool needs @pulumi\/azure-native; run: npm install/);
  });

  it("shows no diff on a node after the project is moved and the package upgraded", async () => {
    const stack = await Stack.open(write(projects["tarball npm"], programIn("index.cjs")));
    await stack.up();
    const moved = join(scratch(), "moved");
    fs.renameSync(stack.folder, moved);
    stack.folder = moved;
    await stack.assertNoChange();

    const next = scratch();
    await must("tar", ["-xzf", sources.tarball, "--strip-components=1", "-C", next]);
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
