import assert from "node:assert/strict";
import { join } from "node:path";
import { stringify } from "yaml";
import { mark } from "../../core/basics/marks";
import { compile } from "../../core/compile/compile";
import { hostState } from "../../core/node/from-spec";
import { withRemnants } from "../../core/node/state";
import { formatImpact, impactOf } from "../../core/preview/impact";
import { labelLines, linesBeyond } from "../../core/preview/lines";
import { scratch } from "../support/files";
import { payloadFile, Repo } from "../support/hotfixes";
import { cli } from "../support/processes";
import { assertHidden, contract, sample, TOKEN_SECRET } from "../support/specs";

const file = (content: string, onChange?) => ({ files: [{ path: "/a", content, onChange }] });
const unit = (more) => ({ units: [{ name: "a.service", content: "[Service]\n", ...more }] });
const [template, instance] = [
  { name: "a@.service", content: "[Service]\n" },
  { name: "a@1.service", enabled: true },
];
const stateOf = (spec, restart?) => hostState(compile({ distro: "ubuntu", ...spec }), false, restart);
const told = (before, after, situation = {}) =>
  formatImpact(impactOf(before, after, { hasCluster: true, ...situation }), "here");

describe("the impact of a change", () => {
  const ANYTHING =
    "makes changes that cannot be worked out before the update, and may restart any unit and reboot here; may drain each Node first";
  const CASES = [
    { name: "a plain file", from: file("1"), to: file("2"), says: "changes /a here; no restart; no drain" },
    {
      name: "a mode",
      from: file("1"),
      to: { files: [{ path: "/a", content: "1", permissions: "0600" }] },
      says: "changes /a here; no restart; no drain",
    },
    {
      name: "an onChange alone",
      from: file("1"),
      to: file("1", { reboot: true }),
      says: "changes no file here; no restart; no drain",
    },
    {
      name: "a file that leaves, with its action",
      from: file("1", { run: "true", reload: ["b.service"] }),
      to: {},
      says: "changes /a, runs onChange.run of /a and reloads b.service here; no drain",
    },
    {
      name: "a reboot",
      from: file("1"),
      to: file("2", { reboot: true }),
      says: "changes /a and reboots here; drains each Node first",
    },
    {
      name: "a sysctl",
      from: {},
      to: { sysctls: { "net.a": 1 } },
      says: "changes /etc/sysctl.d/zz-aks-bootstrap.conf and applies sysctls here; no restart; no drain",
    },
    {
      name: "a unit that is enabled",
      from: unit({}),
      to: unit({ enabled: true }),
      says: "starts a.service here; no drain",
    },
    {
      name: "a unit that is disabled",
      from: unit({ enabled: true }),
      to: unit({ enabled: false }),
      says: "stops a.service here; no drain",
    },
    {
      name: "a label",
      from: { contract },
      to: { contract: { ...contract, labels: {} } },
      says: "changes 2 files and updates the Node's labels here; no restart; no drain",
    },
    {
      name: "a file that has drifted",
      from: file("1", { restart: ["b.service"] }),
      to: file("1", { restart: ["b.service"] }),
      drifted: ["/a"],
      says: "changes /a and restarts b.service here; no drain",
    },
    {
      name: "a unit's file that leaves `files`",
      from: { files: [{ path: "/etc/systemd/system/b.service", content: "[Service]\n" }] },
      to: {},
      says: "changes /etc/systemd/system/b.service and stops b.service here; no drain",
    },
    {
      name: "a unit's link, which changes a file for `restart`",
      from: unit({}),
      to: unit({ enabled: true }),
      restart: ["b.service"],
      says: "starts a.service and restarts b.service here; no drain",
    },
    {
      name: "an owner, which may be the same account",
      from: file("1", { reboot: true }),
      to: { files: [{ path: "/a", content: "1", owner: "root", onChange: { reboot: true } }] },
      says: "may change /a and reboot here; may drain each Node first",
    },
    {
      name: "a node that may have any part of either",
      from: file("1", { reboot: true }),
      to: { files: [{ path: "/b", content: "1", onChange: { restart: ["b.service"] } }] },
      isUnsure: true,
      says: "may change 2 files, restart b.service and reboot here; may drain each Node first",
    },
    {
      name: "a socket, whose service has to make way",
      from: {},
      to: { units: [{ name: "a.socket", enabled: true }] },
      says: "starts a.socket, and may restart a.socket's service here; no drain",
    },
    {
      name: "a template whose enabled instance may be a oneshot",
      from: { units: [instance] },
      to: { units: [instance, { ...template, onChange: {} }] },
      says: "changes /etc/systemd/system/a@.service, and may start a@1.service here; no drain",
    },
    {
      name: "a unit whose name is not known",
      from: {},
      to: { units: [template, { ...instance, name: mark("unknown") }] },
      says: ANYTHING,
    },
    {
      name: "a path that is not known, and may be the same",
      from: file("1", { reboot: true }),
      to: { files: [{ path: mark("unknown"), content: "1" }] },
      says: ANYTHING,
    },
    {
      name: "many units",
      from: file("1"),
      to: file("2", { restart: [..."abcde"].map((name) => `${name}.service`) }),
      says: "changes /a and restarts a.service, b.service, c.service and 2 more here; no drain",
    },
  ];
  for (const { name, from, to, restart, says, ...situation } of CASES) {
    it(`is told for ${name}`, () => {
      assert.equal(told(stateOf(from, restart), stateOf(to, restart), situation), says);
    });
  }

  it("is told for a hotfix to an enabled unit, which may be a oneshot", () => {
    const units = [{ name: "a.service", enabled: true }];
    const path = payloadFile({ path: "/usr/lib/systemd/system/a.service", content: "[Service]\n" });
    const [without, fixed] = [stateOf({ units }), stateOf({ units, hotfix: { path } })];
    assert.equal(told(without, fixed), "applies the hotfix, and may start a.service here; no drain");
    assert.equal(told(fixed, without), "takes the hotfix out, and may start a.service here; no drain");
  });

  it("is told for a retired hotfix that an unfinished update may have left", () => {
    const fixed = stateOf({ hotfix: { path: payloadFile({ path: "/a", content: "fixed" }) } });
    const retired = { ...fixed, hotfix: { ...fixed.hotfix!, sections: [] } };
    assert.equal(
      told(withRemnants(retired, fixed), retired, { isUnsure: true }),
      "may take the hotfix out here; no restart; no drain",
    );
  });
});

describe("the lines of a preview", () => {
  it("are folded before Pulumi would cut them, and lose nothing", () => {
    const [name, line] = [`/${"long/".repeat(40)}name`, `${"--flag=value ".repeat(30)}${"x".repeat(300)}`];
    const shown = labelLines(name, `${line}\n`).trimEnd().split("\n");
    assert.ok(shown.every((each) => each.length <= 150 && each.includes("/name ")));
    assert.equal(shown.map((each) => each.replace(/^\S+ [|>] /, "")).join(""), line);
  });

  it("show an empty line, and spell out what a terminal would act on", () => {
    assert.equal(labelLines("/a", "\u001b[2J\r\n\nend"), "/a | \\x1b[2J\\x0d\n/a | \n/a | end\n");
  });

  it("of a layer stay the same when only its base changes", () => {
    const json = (labels) => JSON.stringify({ labels, other: 1 }, undefined, 1);
    const [first, second] = ["a", "b"].map((team) => linesBeyond(json({ team }), json({ team, tier: "web" })));
    assert.deepEqual([first, second], Array(2).fill('  "labels": {\n+  "tier": "web"\n'));
  });
});

describe("aks-bootstrap diff", () => {
  async function diff(a, b, ...flags: string[]) {
    const folder = scratch({ "a.yaml": stringify(a), "b.yaml": stringify(b) });
    return cli(["diff", join(folder, "a.yaml"), join(folder, "b.yaml"), ...flags]);
  }

  it("gives Markdown with the impact, no secret, and no way out of its code blocks", async () => {
    const after = { ...sample, ...file("```\n# @everyone\n", { restart: ["chrony.service"] }), cloudConfig: { a: 1 } };
    const { stdout } = await diff(
      { ...sample, files: [] },
      { ...after, contract: { ...contract, bootstrapToken: "abcdef.fedcba9876543210" } },
      "--markdown",
    );
    assert.equal(
      stdout.split("\n")[0],
      "**Impact:** ` changes 3 files and restarts chrony.service on each running node, in a rollout with cluster; no drain; running nodes will not get the changed cloudConfig `",
    );
    assert.match(stdout, /\n````diff\n--- \/dev\/null\n\+\+\+ \/a\n@@.*\n\+```\n\+# @everyone\nmode 0644\n````\n/);
    for (const secret of [TOKEN_SECRET, "fedcba9876543210"]) assertHidden(stdout, secret);
  });

  it("keeps a comment within GitHub's limit, and says what it leaves out", async () => {
    const files = [..."abc"].map((name) => ({ path: `/${name}`, content: `${name}\n`.repeat(9000) }));
    const { stdout } = await diff({ distro: "other" }, { distro: "other", files }, "--markdown");
    assert.ok(stdout.length < 65_536 && stdout.includes("+++ /b\n"));
    assert.match(stdout, /Left out for lack of room: 1 change\./);
  });

  it("shows a hotfix as its changed lines, when it comes and when it goes, whatever its delivery", async () => {
    const repo = new Repo().fix("fixed", "cse_main.sh");
    await repo.build();
    const [without, fixed] = [
      { distro: "ubuntu" },
      repo.spec({ delivery: "url", url: "https://hotfixes.example.com" }),
    ];
    const [coming, going] = [await diff(without, fixed), await diff(fixed, without)];
    assert.match(
      coming.stdout,
      /provision.sh\tthe hotfix's\n@@ -31,3 \+31,3 @@\n step_28\n step_29\n-echo old\n\+echo fixed\n/,
    );
    assert.match(
      going.stdout,
      /provision.sh\tthe image's\n@@ -31,3 \+31,3 @@\n step_28\n step_29\n(\+echo old\n-echo fixed|-echo fixed\n\+echo old)\n/,
    );
    assert.match(
      coming.stderr + going.stderr,
      /^impact: applies hotfix 202608.04.1 on .*\nimpact: takes the hotfix out on /,
    );
  });
});
