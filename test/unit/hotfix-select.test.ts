import assert from "node:assert/strict";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { stringify } from "yaml";
import { readPayload } from "../../core/hotfix/payload";
import { FIXTURES, scratch } from "../support/files";
import { specFile, warningsOf } from "../support/specs";

describe("a payload", () => {
  const text = "echo fixed\n";
  const [base64, gzip, both] = [btoa(text), gzipSync(text), gzipSync(text).toString("base64")];
  const spellings = {
    b64: base64,
    Base64: base64,
    gz: gzip,
    "gz+b64": both,
    "gzip+b64": both,
    "gz+base64": both,
    "GZIP+BASE64": both,
    "text/plain": text,
  };

  for (const [encoding, content] of Object.entries(spellings)) {
    it(`may have the encoding ${encoding}, as in cloud-init`, () => {
      const entry = { path: "/a", encoding, content, append: false, defer: false };
      const [file] = readPayload(specFile(stringify({ write_files: [entry] }, { customTags: ["binary"] })));
      assert.equal(file.content.toString(), text);
    });
  }
});

describe("a hotfix that gives a node nothing", () => {
  const channel = join(FIXTURES, "formats/channel-v1");
  const warned = (imageVersion, hotfix = {}) =>
    warningsOf({ distro: "ubuntu", imageVersion, hotfix: { path: channel, ...hotfix } });

  it("is a warning, for another image and for one that has the fix already", () => {
    for (const version of ["202609.01.0", "202608.04.1"])
      assert.deepEqual(warned(version), [
        "imageVersion: fits no hotfix in the channel, so nodes get none; the channel has 202608.04.1",
      ]);
    assert.match(warned("202608.04.0", { path: scratch({ active: "false" }) }).join(), /not active/);
  });

  it("is no warning when one fits, or when the node asks the channel itself", () => {
    assert.deepEqual(warned("202608.04.0"), []);
    assert.deepEqual(warned("202609.01.0", { delivery: "url", url: "https://host.invalid", follow: true }), []);
  });
});
