import assert from "node:assert/strict";
import { join } from "node:path";
import { decodeCustomData } from "../../core";
import { read } from "../support/files";
import { cli } from "../support/processes";
import { RELEASE } from "../support/release";
import { assertHidden, SAMPLE_FILE, TOKEN_SECRET } from "../support/specs";

describe("custom data that release 0.1 made", () => {
  for (const [name, delivery] of [
    ["boothook", /^hotfix: 202608.04.1; on \w+; delta$/m],
    ["ignition", /^hotfix.url: https:/m],
  ]) {
    it(`is decoded, inspected and compared: ${name}`, async () => {
      const file = join(RELEASE, `${name}.b64`);
      assert.match(decodeCustomData(read(file))["/etc/aks-bootstrap/bootstrap.yaml"].content, new RegExp(TOKEN_SECRET));
      const { stdout } = await cli(["inspect", file]);
      assert.match(stdout, delivery);
      assertHidden(stdout, TOKEN_SECRET);
      assert.equal((await cli(["diff", file, SAMPLE_FILE, "--exit-code"])).code, 1);
    });
  }
});
