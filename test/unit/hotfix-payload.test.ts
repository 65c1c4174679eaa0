import assert from "node:assert/strict";
import { NOTHING_SKIPPED, scratch, snapshot } from "../support/files";
import { image, payloadFile } from "../support/hotfixes";
import { SCRIPTS } from "../support/node";
import { cli } from "../support/processes";

describe("`hotfix apply`", () => {
  const entry = { path: `${SCRIPTS}/provision_configs.sh`, content: "echo new\n" };
  for (const [change, message] of [
    [{ append: true }, /append: must be false/],
    [{ encoding: "zip" }, /encoding: must be base64, gzip/],
    [{ encoding: "base64", content: "not base64!" }, /is not base64/],
    [{ encoding: "gzip" }, /is not whole gzip/],
    [{ content: Buffer.from([0x1f, 0x8b, 8]) }, /is gzip data; add encoding/],
    [{ owner: "nobody" }, /owner: must be root/],
    [{ permissions: "4755" }, /octal mode/],
    [{ permissions: "0000" }, /octal mode/],
    [{ path: `${SCRIPTS}/provision.sh` }, /is also written by write_files\[0\]/],
    [{ path: "opt/x" }, /absolute/],
    [{ path: "/opt/../etc/x" }, /clean path/],
    [{ path: "/proc/sys/x" }, /\/proc/],
    [{ content: "" }, /is empty/],
    [{ content: "#!/bin/sh\r\n" }, /CRLF/],
  ]) {
    it(`refuses a payload whole for ${JSON.stringify(change)}`, async () => {
      const root = scratch(image());
      const before = snapshot(root, NOTHING_SKIPPED);
      const payload = payloadFile({ ...entry, path: `${SCRIPTS}/provision.sh` }, { ...entry, ...change });
      const { code, stderr } = await cli(["hotfix", "apply", payload, "--root", root]);
      assert.equal(code, 2);
      assert.match(stderr, message);
      assert.deepEqual(snapshot(root, NOTHING_SKIPPED), before);
    });
  }
});
