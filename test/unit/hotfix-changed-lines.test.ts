import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { loadHotfix, selectHotfix } from "../../core/hotfix/select";
import { FIXTURES, read, scratch, write } from "../support/files";
import { IMAGE, payloadFile, Repo, script } from "../support/hotfixes";
import { SCRIPTS } from "../support/node";

const MAIN = `${SCRIPTS}/provision.sh`;
const RECORD = "removed-lines.json";
const lines = (...texts: string[]) => texts.map((text) => `${text}\n`).join("");

function changedLines(path: string, rest = {}) {
  const spec = { distro: "ubuntu", imageVersion: IMAGE, ...rest };
  return Object.fromEntries(selectHotfix(spec, { delivery: "inline" }, loadHotfix(path)).changedLines());
}

describe("a hotfix's changed lines", () => {
  const middle = ["@@ -11,5 +11,5 @@", " step_8", " step_9"];
  const added = ["+étape", " step_11", " step_12"];
  const withRecord = lines(...middle, "-step_10", ...added, "@@ -31,3 +31,2 @@", " step_28", " step_29", "-echo old");
  let built: string;

  before(async () => {
    const repo = new Repo().commit({
      "cse_main.sh": script("cse_main.sh").replace("step_10", "étape").replace("echo old\n", ""),
      "cse_start.sh": `${script("cse_start.sh")}no newline`,
      "cse_config.sh": "\0binary",
      "init-aks-cloud.sh": "new\n",
    });
    built = join(repo.channel, await repo.build());
  });

  function edited(name: string, edit: (text: string) => string) {
    const folder = scratch();
    fs.cpSync(built, folder, { recursive: true });
    write(folder, { [name]: edit(read(folder, name)) });
    assert.notEqual(read(folder, name), read(built, name));
    return folder;
  }

  it("are hunks against the image's file, and absent for a new or a binary file", () => {
    assert.deepEqual(changedLines(built), {
      [MAIN]: withRecord,
      [`${SCRIPTS}/provision_start.sh`]: lines("@@ -32,2 +32,3 @@", " step_29", " echo old", "+no newline"),
    });
  });

  it("leave out what a custom image keeps", () => {
    assert.deepEqual(Object.keys(changedLines(built, { customImage: true })), [MAIN]);
  });

  it("are absent for a package of release 0.1, which has no record", () => {
    assert.deepEqual(changedLines(join(FIXTURES, "formats/channel-v1")), {});
  });

  for (const [fault, edit] of Object.entries({
    "names other lines": (text: string) => text.replace("step_10", "harmless"),
    "is too new": (text: string) => text.replace('"formatVersion": "1"', '"formatVersion": "2"'),
    "is cut short": (text: string) => text.slice(0, 40),
  })) {
    it(`are absent when the record ${fault}`, () => {
      assert.equal(changedLines(edited(RECORD, edit))[MAIN], undefined);
    });
  }

  it("are absent when the payload was edited, and for a plain payload", () => {
    const payload = payloadFile({ path: MAIN, permissions: "0744", content: "by hand\n" });
    assert.deepEqual(changedLines(payload), {});
    assert.deepEqual(changedLines(edited("rendered_nodecustomdata_ubuntu.yml", () => read(payload))), {});
  });
});
