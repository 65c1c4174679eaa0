// test/unit/applier-source.test.ts proves that no way to link the applier lacks a function. These run some.
import assert from "node:assert/strict";
import { join } from "node:path";
import { APPLIER } from "../../applier/text";
import { renderCustomData } from "../../core";
import { APPLIER_DIGEST, splitBootScript } from "../../core/custom-data/boot-script";
import { unpack } from "../../core/custom-data/decode";
import { exists, link, linksOf, NOTHING_SKIPPED, OTHER_OWNER, scratch, snapshot, STATE } from "../support/files";
import { image, Repo } from "../support/hotfixes";
import { boot, bootScript, withReport } from "../support/node";
import { run } from "../support/processes";
import { aks, contract, sample } from "../support/specs";
import { HELD_PLAN, Sweep } from "../support/sweep";

const scriptOf = (spec) => bootScript(renderCustomData({ distro: "ubuntu", ...spec }));

/** A function of each optional part. */
const SIGNS = {
  hold: "hold_journal",
  migration: "upgrade_ledger_record",
  hotfix: "want_hotfix",
  download: "fetch_plan",
  delta: "write_delta",
  accounts: "find_account",
  disabling: "want_disabled",
  controller: "launch_controller",
};

describe("the applier in custom data", () => {
  let cases: [spec: object, parts: string[]][];
  before(async () => {
    const repo = new Repo().fixEverything();
    await repo.build();
    const units = [
      { name: "off.service", enabled: false },
      { name: "masked.service", masked: true },
    ];
    cases = [
      [sample, []],
      [{ files: [{ path: "/a", content: "", owner: OTHER_OWNER }] }, ["accounts"]],
      [{ units }, ["disabling"]],
      [{ contract, provisioner: aks }, ["controller"]],
      [repo.spec(), ["hotfix"]],
      [repo.spec({ delivery: "delta" }), ["hotfix", "delta"]],
      [repo.spec({ delivery: "url", url: "https://127.0.0.1:1" }), ["hotfix", "download", "delta", "accounts"]],
    ];
  });

  it("has only the parts that its plan can reach, and is known as this release's", () => {
    for (const [spec, parts] of cases) {
      const found = Object.keys(SIGNS).filter((part) => scriptOf(spec).includes(`\n${SIGNS[part]}() {\n`));
      const { applier } = unpack(Buffer.from(renderCustomData({ distro: "ubuntu", ...spec }), "base64"))!;
      assert.deepEqual([found, applier], [parts, APPLIER_DIGEST]);
    }
  });

  it("does and says just what the whole applier does", async () => {
    async function outcomeOf(script: string) {
      const root = link(scratch(image()), { "/etc/systemd/system/a.wants/off.service": "/lib/off.service" });
      const env = { ...process.env, INSTANCE_ID: "vm-1" };
      const { code, lines } = await withReport(run("bash", [join(scratch({ script }), "script"), root], { env }));
      return { code, lines, files: snapshot(root, NOTHING_SKIPPED), links: linksOf(root) };
    }
    // A download needs a host, and hotfix.test.ts has one.
    for (const [spec] of cases.filter(([, parts]) => !parts.includes("download"))) {
      const script = scriptOf(spec);
      const [linked, whole] = [script, script.replace(splitBootScript(script).applier, () => APPLIER)];
      const outcome = await outcomeOf(linked);
      assert.deepEqual([outcome, outcome.code, linked.length < whole.length], [await outcomeOf(whole), 0, true]);
    }
  });

  it("rolls back a held change of another run's, with none of that run's parts", async () => {
    const sweep = await new Sweep().prepare();
    const root = sweep.fill();
    await sweep.strike(root, HELD_PLAN, "none", 0);
    assert.ok(exists(root, STATE, "held"));
    assert.equal((await boot(root, { distro: "ubuntu" })).code, 0);
    assert.deepEqual([sweep.verdict(root), exists(root, STATE, "held")], ["old", false]);
  });
});
