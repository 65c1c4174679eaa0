// The docs' examples stand for users' programs: what they show must keep working.
import assert from "node:assert/strict";
import fs from "node:fs";
import { dirname, join } from "node:path";
import ts from "typescript";
import { loadSpec, renderCustomData } from "../../core";
import { readPayload } from "../../core/hotfix/payload";
import { readSourceMap } from "../../core/hotfix/source-map";
import { referenceOf } from "../../scripts/reference";
import { publicArguments } from "../support/api";
import { COMMANDS, parseOnly } from "../support/commands";
import { exists, read, scratch, TOP, write } from "../support/files";
import { must } from "../support/processes";
import { filesOf, SAMPLE_TEXT, specFile } from "../support/specs";

const PAGES = ["README.md", "CHANGELOG.md", ...fs.readdirSync(join(TOP, "docs")).map((name) => `docs/${name}`)];
const ALL = PAGES.map((page) => read(TOP, page)).join("\n");
const blocks = (language: string) =>
  Array.from(ALL.matchAll(new RegExp(`^( *)\`\`\`${language}\n(.*?)^ *\`\`\``, "gms")), ([, indent, code]) =>
    code.replace(new RegExp(`^${indent}`, "gm"), ""),
  );

/** What the examples take as given. */
const GIVEN = `declare const apiServer: string, caCert: string, bootstrapToken: string, kubeconfig: string, privateKey: string,
  resourceGroupName: string, subnetId: string, sshPublicKey: string, galleryImageId: string, clusterResourceId: string,
  amd64: string, arm64: string, password: string, hostKey: string, config: import("pulumi-aks-bootstrap").NodeConfig;`;

describe("the docs", () => {
  let members;
  before(() => (members = publicArguments()));

  it("have TypeScript that compiles, and unit tests that pass", async () => {
    const sources = Object.fromEntries(blocks("ts").map((code, index) => [`${index}.ts`, code]));
    const config = { extends: join(TOP, "tsconfig.json"), include: ["*.ts"] };
    const cwd = scratch({
      ...sources,
      "given.d.ts": GIVEN,
      "tsconfig.json": JSON.stringify(config),
      "node.yaml": SAMPLE_TEXT,
    });
    fs.symlinkSync(join(TOP, "node_modules"), join(cwd, "node_modules"));
    await must("node_modules/.bin/tsc", [], { cwd });
    const tests = Object.keys(sources).filter((name) => sources[name].includes("node:assert"));
    assert.equal(tests.length, 2);
    for (const test of tests) await must("node_modules/.bin/tsx", [test], { cwd });
  });

  it("have YAML that is read as what it claims to be", () => {
    const compile = (file) => renderCustomData(loadSpec(file));
    const readers = { "distro:": compile, "version:": readSourceMap, "#cloud-config": readPayload };
    assert.ok(blocks("yaml").length >= 3);
    for (const text of blocks("yaml")) assert.ok(readers[text.split(/\s/)[0]](specFile(text)));
  });

  it("have command lines that the CLI takes, as do its help and the example workflow", () => {
    const workflow = read(TOP, "examples/hotfix-workflow.yml").replace(/\n +--/g, " --");
    const text = [...blocks("sh"), workflow, ...COMMANDS.map(({ example }) => example)].join("\n");
    const lines = Array.from(text.matchAll(/(?:^| )aks-bootstrap ([a-z][^|>\n]*)/gm), (match) => match[1].trim());
    assert.ok(lines.length > 15);
    for (const line of lines) parseOnly(line.split(/ +/));
  });

  it("mention only commands and flags that exist", () => {
    const cli = read(TOP, "docs/cli.md");
    const inText = Array.from(ALL.matchAll(/`(?:npx )?(aks-bootstrap [^`]+)`/g), ([, usage]) => usage);
    const inTable = Array.from(cli.matchAll(/^\| `([^`]+)`/gm), ([, usage]) => `aks-bootstrap ${usage}`);
    const flagsIn = (text) => text.match(/--[a-z-]+[a-z]/g) ?? [];
    assert.ok(inTable.length >= COMMANDS.length);
    for (const usage of [...inText, ...inTable]) {
      const command = COMMANDS.find(({ name }) => `${usage} `.startsWith(`${name} `));
      assert.ok(command && flagsIn(usage).every((flag) => command.flags.includes(flag)), usage);
    }
    assert.deepEqual(new Set(flagsIn(cli)), new Set(["--help", ...COMMANDS.flatMap(({ flags }) => flags)]));
  });

  it("name every argument", () => {
    const code = [...ALL.match(/`[^`\n]+`/g)!, ...blocks("ts")].join(" ").split(/[^\w$]+/);
    const missing = members.filter(({ symbol }) => !code.includes(symbol.name));
    assert.deepEqual(
      missing.map(({ name }) => name),
      [],
    );
  });

  it("have the reference that the schema gives", () => {
    const reference = referenceOf(JSON.parse(read(TOP, "dist/schema.json")));
    if (process.env.UPDATE_CASES) write(TOP, { "docs/reference.md": reference });
    const advice = "docs/reference.md is stale. Run this test with UPDATE_CASES=1 to write it anew.";
    assert.equal(read(TOP, "docs/reference.md"), reference, advice);
  });

  it("document every argument for an editor, an optional one with its default", () => {
    const undocumented = members.filter(({ required, symbol, checker }) => {
      const hasDefault = symbol.getJsDocTags(checker).some(({ name }) => name === "default");
      return !ts.displayPartsToString(symbol.getDocumentationComment(checker)) || (!required && !hasDefault);
    });
    assert.deepEqual(
      undocumented.map(({ name }) => name),
      [],
    );
    assert.ok(members.length > 150);
  });

  it("have a JSON Schema with the same descriptions", () => {
    const { contract, provisioner, registries } = JSON.parse(read(TOP, "dist/schema.json")).properties;
    assert.deepEqual([contract.additionalProperties, contract.required], [false, ["apiServer", "caCert"]]);
    assert.match(contract.properties.clusterDns.description, /DNS service.*Default: 10.0.0.10/);
    assert.match(registries.additionalProperties.properties.mirrors.description, /URLs to pull from/);
    const [, aks, flex] = provisioner.oneOf.map(({ properties }) => properties.extraConfig?.description);
    assert.deepEqual([/controller/.test(aks), /agent's config/.test(flex)], [true, true]);
    const layer = JSON.parse(read(TOP, "dist/layer.schema.json"));
    assert.deepEqual(
      [layer.required, layer.properties.contract.anyOf[0].required, layer.properties.contract.anyOf[1]],
      [undefined, undefined, { type: "null" }],
    );
  });

  it("promise the paths and modes that nodes get", () => {
    const promised = Array.from(
      read(TOP, "docs/formats.md").matchAll(/^\| .* \| `(\S+)` \| (0\d{3}) /gm),
      ([, path, mode]) =>
        `${path.replace("UNITS", "/usr/local/lib/systemd/system").replace("MACHINE", "kube1").replace("HOST", "docker.io")} ${mode}`,
    );
    const specs = ["custom", "aks", "flex"].map((kind) =>
      loadSpec(join(TOP, `test/fixtures/cases/ubuntu-${kind}/spec.yaml`)),
    );
    const registries = { "docker.io": { mirrors: ["https://a"] } };
    specs.push({
      ...specs[0],
      contract: { ...specs[0].contract, kubeletConfig: {} },
      sysctls: { "a.b": 1 },
      kernelModules: ["a"],
      registries,
    });
    const written = specs.flatMap((spec) => Object.entries(filesOf(spec)).map(([path, { mode }]) => `${path} ${mode}`));
    assert.deepEqual(promised.sort(), [...new Set(written), "/var/lib/aks-bootstrap/status 0600"].sort());
  });

  it("name only source files that exist", () => {
    const folders = "applier|bench|cli|cluster|components|core|machines|providers|rollout|scripts|test";
    const paths = Array.from(ALL.matchAll(new RegExp(`\`((?:${folders})/[\\w./-]*)\``, "g")), ([, path]) => path);
    assert.ok(paths.length > 10);
    assert.deepEqual(
      paths.filter((path) => !exists(TOP, path)),
      [],
    );
  });

  it("link only to files that the packed package has, and to headings that exist", async () => {
    const [{ files }] = JSON.parse(
      await must("npm", ["pack", "--dry-run", "--json", "--ignore-scripts"], { cwd: TOP }),
    );
    const packed = files.map(({ path }) => path);
    const anchorsOf = (file: string) =>
      Array.from(read(TOP, file).matchAll(/^#+ (.*)/gm), ([, heading]) =>
        heading
          .toLowerCase()
          .replace(/[^\w -]/g, "")
          .replaceAll(" ", "-"),
      );
    for (const page of PAGES) {
      for (const [link, target, anchor] of read(TOP, page).matchAll(/\]\(([^)#:]*)(?:#([^)]*))?\)/g)) {
        const file = target ? join(dirname(page), target) : page;
        assert.ok(packed.includes(file) && (!anchor || anchorsOf(file).includes(anchor)), `${page}: ${link}`);
      }
    }
  });
});
