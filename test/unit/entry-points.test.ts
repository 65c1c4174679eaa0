import assert from "node:assert/strict";
import { Lazy, Token } from "cdktn";
import { renderCustomData } from "../../core";
import { TOP } from "../support/files";
import { CLI, must } from "../support/processes";
import { refusal, sample, SAMPLE_FILE, withContract } from "../support/specs";

const loadedBy = (script: string) =>
  must(
    process.execPath,
    ["-e", `process.on("exit", () => console.log(Object.keys(require.cache).join())); ${script}`],
    { cwd: TOP },
  );

describe("the package", () => {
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
