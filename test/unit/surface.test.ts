// What programs and stored state rely on. A line may be added to the pinned file, but never changed or removed.
import assert from "node:assert/strict";
import { join } from "node:path";
import { Lazy, Token } from "cdktf";
import ts from "typescript";
import { renderCustomData } from "../../core";
import { DROP_IN_NAME, NODE_PATHS, UNITS } from "../../core/basics/node-paths";
import { publicApi } from "../support/api";
import { COMMANDS } from "../support/commands";
import { FIXTURES, read, TOP, write } from "../support/files";
import { CLI, must } from "../support/processes";
import { refusal, sample, SAMPLE_FILE, withContract } from "../support/specs";

const loadedBy = (script: string) =>
  must(
    process.execPath,
    ["-e", `process.on("exit", () => console.log(Object.keys(require.cache).join())); ${script}`],
    { cwd: TOP },
  );

describe("the public surface", () => {
  let api;
  before(() => (api = publicApi()));

  it("is as pinned", () => {
    const lines = [
      ...Object.keys(JSON.parse(read(TOP, "package.json")).exports).map((entry) => `entry ${entry}`),
      ...api.exports,
      ...api.members.map(({ name, required }) => `${required ? "required" : "optional"} ${name}`),
      ...COMMANDS.map(({ usage }) => usage),
      ...[...Object.values(NODE_PATHS), ...Object.values(UNITS), DROP_IN_NAME].map((path) => `node ${path}`),
    ];
    const text = `${[...new Set(lines)].join("\n")}\n`;
    if (process.env.UPDATE_CASES) write(FIXTURES, { "surface.txt": text });
    assert.equal(text, read(FIXTURES, "surface.txt"));
  });

  it("documents every argument for an editor, an optional one with its default", () => {
    const undocumented = api.members.filter(({ required, symbol, checker }) => {
      const hasDefault = symbol.getJsDocTags(checker).some(({ name }) => name === "default");
      return !ts.displayPartsToString(symbol.getDocumentationComment(checker)) || (!required && !hasDefault);
    });
    assert.deepEqual(
      undocumented.map(({ name }) => name),
      [],
    );
    assert.ok(api.members.length > 150);
  });

  it("has a JSON Schema with the same descriptions", () => {
    const { contract } = JSON.parse(read(join(TOP, "dist/schema.json"))).properties;
    assert.deepEqual([contract.additionalProperties, contract.required], [false, ["apiServer", "caCert"]]);
    assert.match(contract.properties.clusterDns.description, /DNS service.*Default: 10.0.0.10/);
    const layer = JSON.parse(read(TOP, "dist/layer.schema.json"));
    assert.deepEqual(
      [layer.required, layer.properties.contract.anyOf[0].required, layer.properties.contract.anyOf[1]],
      [undefined, undefined, { type: "null" }],
    );
  });

  it("loads no Pulumi for /core and the command line, and no optional peer for the rest", async () => {
    assert.doesNotMatch(await loadedBy('require("pulumi-aks-bootstrap/core")'), /@pulumi|ssh2/);
    const byCli = await loadedBy(
      `process.execArgv = []; process.argv = ["", "", "validate", "${SAMPLE_FILE}"]; require("${CLI}")`,
    );
    assert.deepEqual([/is valid/.test(byCli), /@pulumi|ssh2/.test(byCli)], [true, false]);
    assert.doesNotMatch(await loadedBy('require("pulumi-aks-bootstrap")'), /azure-native|@pulumi\/command/);
  });

  it("refuses each kind of CDKTF token", () => {
    const lazy = Lazy.anyValue({ produce: () => "later" });
    for (const spec of [
      withContract({ labels: { team: Token.asString(lazy) } }),
      withContract({ labels: Token.asStringMap(lazy) }),
      withContract({ taints: Token.asList(lazy) }),
      withContract({ kubeletFlags: { v: Token.asNumber(lazy) } }),
      { ...sample, files: [{ path: "/a", content: `in ${Token.asString(lazy)} text` }] },
    ]) {
      assert.match(
        refusal(() => renderCustomData(spec)),
        /unresolved CDKTF token/,
      );
    }
  });
});
