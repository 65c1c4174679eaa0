// A small repository in AgentBaker's layout, and images built from it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { stringify } from "yaml";
import { scratch, write } from "./files";
import type { Tree } from "./files";
import { OS_RELEASE, SCRIPTS } from "./node";
import { cli } from "./processes";

export const IMAGE = "202608.04.0";
export const ARTIFACTS = "parts/linux/cloud-init/artifacts";

const DISTRO_SOURCES = {
  ubuntu: "ubuntu/cse_helpers_ubuntu.sh",
  azurelinux: "mariner/cse_helpers_mariner.sh",
  osguard: "azlosguard/cse_helpers_osguard.sh",
  acl: "acl/cse_helpers_acl.sh",
  flatcar: "flatcar/cse_helpers_flatcar.sh",
};
export const DISTROS = Object.keys(DISTRO_SOURCES);

export const script = (name: string, word = "old") =>
  `#!/bin/bash\n# ${name}\n${Array.from({ length: 30 }, (_, line) => `step_${line}\n`).join("")}echo ${word}\n`;

export function image(distro = "ubuntu"): Tree {
  return {
    "/etc/os-release": OS_RELEASE[distro],
    [`${SCRIPTS}/provision.sh`]: [script("cse_main.sh"), 0o744],
    [`${SCRIPTS}/provision_configs.sh`]: [script("cse_config.sh"), 0o744],
    [`${SCRIPTS}/provision_start.sh`]: [script("cse_start.sh"), 0o744],
    [`${SCRIPTS}/provision_source_distro.sh`]: [script(DISTRO_SOURCES[distro]), 0o744],
  };
}

export class Repo {
  readonly folder = scratch();
  readonly channel = join(scratch(), "channel");

  constructor() {
    this.git("init", "-q");
    const sources = ["cse_main.sh", "cse_config.sh", "cse_start.sh", "cse_cmd.sh", ...Object.values(DISTRO_SOURCES)];
    this.commit(Object.fromEntries(sources.map((name) => [name, script(name)])));
    this.git("tag", "image");
  }

  git(...args: string[]) {
    const settings = ["user.name=test", "user.email=test@example.com", "commit.gpgsign=false", "tag.gpgsign=false"];
    execFileSync("git", [...settings.flatMap((setting) => ["-c", setting]), ...args], {
      cwd: this.folder,
      stdio: "pipe",
    });
  }

  commit(sources: Tree) {
    write(join(this.folder, ARTIFACTS), sources);
    this.git("add", "-A");
    this.git("commit", "-qm", "change");
    return this;
  }

  fix(word: string, ...sources: string[]) {
    return this.commit(Object.fromEntries(sources.map((name) => [name, script(name, word)])));
  }

  fixEverything(word = "fixed") {
    return this.fix(word, "cse_main.sh", "cse_config.sh", "cse_start.sh", ...Object.values(DISTRO_SOURCES));
  }

  tryBuild(flags: Record<string, string> = {}) {
    const all = { repo: this.folder, base: "image", "image-version": IMAGE, out: this.channel, ...flags };
    return cli(["hotfix", "build", ...Object.entries(all).flatMap(([flag, value]) => [`--${flag}`, value])]);
  }

  async build(flags = {}) {
    const { code, stdout, output } = await this.tryBuild(flags);
    assert.equal(code, 0, output);
    return stdout.trim();
  }

  retire(version = IMAGE) {
    return cli(["hotfix", "retire", "--image-version", version, "--out", this.channel]);
  }

  spec(hotfix = {}, rest = {}) {
    return { distro: "ubuntu", imageVersion: IMAGE, hotfix: { path: this.channel, ...hotfix }, ...rest };
  }
}

export function payloadFile(...entries: object[]) {
  return join(
    scratch({ "fix.yml": `#cloud-config\n${stringify({ write_files: entries }, { customTags: ["binary"] })}` }),
    "fix.yml",
  );
}
