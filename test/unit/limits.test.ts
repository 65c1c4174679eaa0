import assert from "node:assert/strict";
import { scratch } from "../support/files";
import { hostileInputs } from "../support/hostile";
import { CLI, run } from "../support/processes";

describe("input past a limit", () => {
  for (const [what, make] of Object.entries(hostileInputs)) {
    it(`is refused, in a small heap: ${what}`, async () => {
      const { args, message } = make();
      const { code, stderr } = await run(process.execPath, ["--max-old-space-size=128", CLI, ...args]);
      assert.equal(code, 2, stderr);
      assert.match(stderr, message);
    });
  }

  it("is not what a plan right at the limits is", async () => {
    const files = Array.from(
      { length: 2000 },
      (_, index) => `  - path: /f/${index}\n    permissions: "0644"\n    secret: false\n    content: |\n      x\n`,
    );
    const folder = scratch({ "spec.yaml": `distro: other\nfiles:\n${files.join("")}` });
    const { code, stdout } = await run(process.execPath, [
      CLI,
      "apply",
      `${folder}/spec.yaml`,
      "--root",
      `${folder}/root`,
    ]);
    assert.deepEqual([code, stdout.split("\n").length], [0, 2001]);
  });
});
