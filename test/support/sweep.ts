// One transaction over several folders, and what must hold however it is interrupted.
import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { applierInput } from "../../core/plan/invocation";
import { link, linksOf, OTHER_OWNER, ownerOf, read, scratch, snapshot, STATE, write } from "./files";
import { applyFiles, applyStream, asFiles, checkedBy, ownedBy, streamOf } from "./node";
import { run } from "./processes";

const body = (word: string) => `#!/bin/bash\n${`echo ${word}\n`.repeat(700)}`;
const OWNER = ownedBy("sweep");

const HOST = { "/opt/a/one.sh": [body("host"), 0o744], "/opt/b/given-back.sh": [body("host"), 0o755] };
const BEFORE = {
  "/opt/a/one.sh": [body("old"), 0o744],
  "/opt/a/two.sh": [body("old"), 0o744],
  "/opt/b/three.sh": [body("old"), 0o744],
  "/opt/b/given-back.sh": [body("old"), 0o744],
  "/etc/c/removed.sh": [body("old"), 0o744],
  "/etc/c/mode.sh": [body("same"), 0o700],
};
const AFTER = {
  "/opt/a/one.sh": [body("new"), 0o744],
  "/opt/a/two.sh": [body("new"), 0o755],
  "/opt/b/three.sh": [body("new"), 0o744],
  "/etc/c/mode.sh": [body("same"), 0o744],
  "/srv/new/folder/created.sh": [body("new"), 0o744],
};

const HOST_LINKS = { "/etc/systemd/system/a.wants/off.service": "/lib/systemd/system/off.service" };
const CHANGE = {
  files: asFiles(AFTER).map((file) => (file.path === "/opt/a/two.sh" ? { ...file, owner: OTHER_OWNER } : file)),
  units: [
    { name: "off.service", enabled: false },
    { name: "masked.service", masked: true },
  ],
};

export const GOOD_PLAN = streamOf(CHANGE, { ...OWNER, ...checkedBy("true") });
export const UNHEALTHY_PLAN = streamOf(CHANGE, { ...OWNER, ...checkedBy("false") });
export const HELD_PLAN = streamOf(CHANGE, { ...OWNER, hold: { id: "sweep", seconds: 60 } });
/** Changes nothing, so running it only recovers. */
export const EMPTY_PLAN = streamOf({});

const OWN_FILES = /^\/var\/lib\/aks-bootstrap\/(?!ledger)|\/\.aks-bootstrap-stage\/|^\/filler/;

/** The ledger counts as one of the files: it must never disagree with them. */
function stateOf(root: string) {
  const files = snapshot(root, OWN_FILES);
  return { files, owners: Object.keys(files).map((path) => ownerOf(root, path)), links: linksOf(root) };
}

export class Sweep {
  faults = 0;
  private template = "";
  private states = {};

  constructor(private readonly mutate = (script: string) => script) {}

  async prepare() {
    this.template = link(scratch(HOST), HOST_LINKS);
    await applyFiles(this.template, BEFORE, OWNER);
    const done = this.fill(scratch());
    await applyStream(done, GOOD_PLAN);
    this.states = { old: stateOf(this.template), new: stateOf(done) };
    assert.deepEqual(
      snapshot(done),
      snapshot(write(scratch(AFTER), { "/opt/b/given-back.sh": HOST["/opt/b/given-back.sh"] })),
    );
    assert.deepEqual([ownerOf(done, "/opt/a/two.sh"), Object.values(linksOf(done))], [OTHER_OWNER, ["/dev/null"]]);
    return this;
  }

  fill(root: string) {
    fs.cpSync(this.template, root, { recursive: true, verbatimSymlinks: true });
    return root;
  }

  verdict(root: string) {
    const state = stateOf(root);
    return Object.keys(this.states).find((name) => isDeepStrictEqual(this.states[name], state)) ?? "mixed";
  }

  /** Runs a plan with a fault at step `at`. `struck` is false once the run has fewer steps. */
  async strike(root: string, stream: string, fault: string, at: number, env = {}, mode = "apply") {
    const log = join(scratch({ log: "" }), "log");
    const faultEnv = { BASH_ENV: join(__dirname, "faults.bash"), FAULT: fault, FAULT_AT: String(at), FAULT_LOG: log };
    const result = await run("bash", ["--norc", "-s"], {
      input: this.mutate(applierInput(mode, root, stream)),
      env: { ...process.env, ...faultEnv, ...env },
      // In a group of its own, which is all that an injected kill can reach.
      detached: true,
    });
    const step = read(log).split("\n")[at - 1];
    if (step) this.faults++;
    return { ...result, struck: Boolean(step), step: `${fault} at step ${at}, ${step}` };
  }

  /** At no moment may a script be empty, cut short, or not executable. */
  assertScriptsWhole(root: string, when: string) {
    for (const [path, entry] of Object.entries(stateOf(root).files).filter(([name]) => name.endsWith(".sh"))) {
      const [, content] = /^7\d\d (.*)$/s.exec(entry) ?? assert.fail(`${path} is not executable after ${when}`);
      assert.ok(["host", "old", "new", "same"].map(body).includes(content), `${path} is not whole after ${when}`);
    }
  }

  assertExitIsTrue(root: string, code: number | null, when: string) {
    const allowed = { 0: ["new"], 2: ["old"], 3: ["old"], 4: ["old", "new", "mixed"] }[code ?? 4];
    assert.ok(allowed?.includes(this.verdict(root)), `exit ${code} left the node ${this.verdict(root)} after ${when}`);
    this.assertScriptsWhole(root, when);
  }

  async assertRecovers(root: string, when: string) {
    this.assertScriptsWhole(root, when);
    const { code, output } = await run("bash", ["--norc", "-s"], {
      input: this.mutate(applierInput("apply", root, EMPTY_PLAN)),
    });
    assert.equal(code, 0, `${when}\n${output}`);
    assert.notEqual(this.verdict(root), "mixed", `the node is mixed after ${when}`);
    assert.ok(!fs.existsSync(`${root}${STATE}/journal`), when);
    return this.verdict(root);
  }
}

function cut(pattern: RegExp, replacement: string) {
  return (script: string) => {
    assert.match(script, pattern);
    // Padded, because the applier's length is sent ahead of it.
    return script.replace(pattern, (found) => replacement.padEnd(found.length));
  };
}

export const withoutJournal = cut(/mv "\$scratch_file" "\$journal_file" && sync/, "sync");
export const withoutSync = cut(/^in_batches sync -f -- .*$/m, ":");
