// One transaction over several folders, and what must hold however it is interrupted.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { APPLIER } from "../../applier/text";
import { sha256 } from "../../core/basics/bytes";
import { applierInput, migrateOnDemand } from "../../core/plan/invocation";
import {
  link,
  linksOf,
  MEMORY,
  NOTHING_SKIPPED,
  OTHER_OWNER,
  ownerOf,
  read,
  scratch,
  snapshot,
  STATE,
  write,
} from "./files";
import { applyFiles, applyStream, asFiles, checkedBy, ownedBy, streamOf, withReport } from "./node";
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

/** The copies of the host's own files that the applier keeps. */
const originalsOf = (root: string) => snapshot(root + STATE, /^(?!\/originals)/);

/** A folder as tar saves it, which keeps the hard links between files and their backups. */
export function archiveOf(root: string) {
  return execFileSync("tar", ["--sort=name", "--mtime=@0", "-cC", root, "."]);
}

export function unpack(archive: Buffer) {
  const root = scratch({}, MEMORY);
  execFileSync("tar", ["-xpC", root], { input: archive });
  return root;
}

export class Sweep {
  faults = 0;
  private template = "";
  private states = {};
  private originals = {};
  private readonly log = join(scratch({}, MEMORY), "log");
  /** What recovery makes of each folder that it has been run on. */
  private readonly recovered = new Map<string, string>();

  constructor(private readonly mutate = (applier: string) => applier) {}

  async prepare() {
    this.template = link(scratch(HOST, MEMORY), HOST_LINKS);
    await applyFiles(this.template, BEFORE, OWNER);
    const done = this.fill();
    await applyStream(done, GOOD_PLAN);
    this.states = { old: stateOf(this.template), new: stateOf(done) };
    this.originals = { old: originalsOf(this.template), new: originalsOf(done) };
    assert.deepEqual(
      snapshot(done),
      snapshot(write(scratch(AFTER), { "/opt/b/given-back.sh": HOST["/opt/b/given-back.sh"] })),
    );
    assert.deepEqual([ownerOf(done, "/opt/a/two.sh"), Object.values(linksOf(done))], [OTHER_OWNER, ["/dev/null"]]);
    return this;
  }

  fill(root = scratch({}, MEMORY)) {
    fs.cpSync(this.template, root, { recursive: true, verbatimSymlinks: true });
    return root;
  }

  verdict(root: string) {
    const state = stateOf(root);
    return Object.keys(this.states).find((name) => isDeepStrictEqual(this.states[name], state)) ?? "mixed";
  }

  /** Runs a plan with a fault at step `at`. `struck` is false once the run has fewer steps. */
  async strike(root: string, stream: string, fault: string, at: number, env = {}, mode = "apply") {
    fs.writeFileSync(this.log, "");
    const BASH_ENV = join(__dirname, "faults.bash");
    const result = await migrateOnDemand((applier) =>
      withReport(
        run("bash", ["--norc", "-s"], {
          input: applierInput(mode, root, stream, this.mutate(applier)),
          env: { ...process.env, BASH_ENV, FAULT: fault, FAULT_AT: String(at), FAULT_LOG: this.log, ...env },
          // In a group of its own, which is all that an injected kill can reach.
          detached: true,
        }),
      ),
    );
    const steps = read(this.log).split("\n").slice(0, -1);
    if (steps[at - 1]) this.faults++;
    return { ...result, steps, struck: Boolean(steps[at - 1]), step: `${fault} at step ${at}, ${steps[at - 1]}` };
  }

  /** Each step of a plan, with what a kill there leaves. One run gives them all. */
  async crashesOf(root: string, stream: string, mode = "apply") {
    const { steps } = await this.strike(root, stream, "archive", 0, { FAULT_ROOT: root }, mode);
    assert.ok(steps.length > 3, "it took no steps");
    return steps.map((step, index) => {
      const archive = fs.readFileSync(`${this.log}.${index + 1}`);
      return { at: index + 1, step, archive, digest: sha256(archive) };
    });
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
      input: applierInput("apply", root, EMPTY_PLAN, this.mutate(APPLIER)),
    });
    assert.equal(code, 0, `${when}\n${output}`);
    const verdict = this.verdict(root);
    assert.notEqual(verdict, "mixed", `the node is mixed after ${when}`);
    assert.ok(!fs.existsSync(`${root}${STATE}/journal`), when);
    assert.deepEqual(originalsOf(root), this.originals[verdict], `the originals are wrong after ${when}`);
    return verdict;
  }

  /** Many faults leave the same folder, and recovery runs on each only once. It leaves nothing of the change behind. */
  async assertRecoversFrom(archive: Buffer, when: string) {
    const digest = sha256(archive);
    if (!this.recovered.has(digest)) {
      const root = unpack(archive);
      this.recovered.set(digest, await this.assertRecovers(root, when));
      const litter = Object.keys(snapshot(root, NOTHING_SKIPPED)).filter((path) => /-stage|\/backups\//.test(path));
      assert.deepEqual(litter, [], when);
    }
    return this.recovered.get(digest)!;
  }

  /** The same for a folder. Its status file has the fault's message, which recovery does not read. */
  assertRecoversAs(root: string, when: string) {
    fs.rmSync(`${root}${STATE}/status`, { force: true });
    return this.assertRecoversFrom(archiveOf(root), when);
  }
}

/** The number of the step that is the health check. */
export function checkStepOf(steps: string[]) {
  return steps.findIndex((step) => step.startsWith("timeout -k 2 60 bash")) + 1 || assert.fail("no check ran");
}

export function cut(found: string | RegExp, replacement: string) {
  return (applier: string) => {
    const changed = applier.replace(found, replacement);
    assert.notEqual(changed, applier, `the applier has no ${found}`);
    return changed;
  };
}

export const withoutJournal = cut('mv "$state_folder"/{scratch,journal} && sync', "sync");
export const withoutSync = cut(/^in_batches sync -f -- .*$/m, ":");
