import { symlinkSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { buildSync } from "esbuild";
import { loadSpec } from "pulumi-aks-bootstrap/core";
import { offlineEnvironment, pulumiFolder } from "../scripts/pulumi-cli/install";
import { asFiles, folderWith, peakMemory, race, run, scripts, TOP } from "./measure";
import type { Row } from "./measure";
import type { Sshd } from "./sshd";

const UP = ["up", "--yes", "--skip-preview", "--parallel", "64"];

interface Project {
  readonly options: { cwd: string; env: NodeJS.ProcessEnv };
  pulumi(args: readonly string[], given: unknown): Promise<string>;
}

/** The tests' stand-in for the command plugin, compiled ahead so that it starts as fast as ours. */
function commandPlugin(): string {
  const folder = folderWith({ "pulumi-resource-command": '#!/bin/sh\nexec node "$0.js" "$@"\n' }, 0o755);
  symlinkSync(join(TOP, "node_modules"), join(folder, "node_modules"));
  const outfile = join(folder, "pulumi-resource-command.js");
  buildSync({
    entryPoints: [join(TOP, "test/stand-ins/command.ts")],
    outfile,
    bundle: true,
    platform: "node",
    packages: "external",
  });
  return folder;
}

async function project(program: string): Promise<Project> {
  const cwd = folderWith({
    "Pulumi.yaml": "name: bench\nruntime: {name: nodejs, options: {typescript: false}}\n",
    "package.json": "{}",
    "index.js": `const given = require("./given.json");\n${program}`,
  });
  symlinkSync(join(TOP, "node_modules"), join(cwd, "node_modules"));
  const options = { cwd, env: offlineEnvironment([commandPlugin(), await pulumiFolder()].join(delimiter), cwd) };
  await run("pulumi", ["stack", "init", "bench"], options);
  return {
    options,
    pulumi(args, given): Promise<string> {
      writeFileSync(join(cwd, "given.json"), JSON.stringify(given));
      return run("pulumi", args, options);
    },
  };
}

export async function oneHost({ connection }: Sshd): Promise<Row[]> {
  const ourProject = await project(`const { FlexNode, NodeConfig } = require("pulumi-aks-bootstrap");
    const config = new NodeConfig("c", { distro: "other", files: given.files });
    new FlexNode("n", { config, connection: { ...given.connection, root: given.root } });`);
  const theirProject = await project(`const { remote } = require("@pulumi/command");
    for (const { path, content } of given.files) {
      new remote.Command(path, { connection: given.connection, create: "install -D /dev/stdin " + given.root + path, stdin: content });
    }`);
  const contenders = [ourProject, theirProject].map((each) => {
    const root = folderWith();
    return (round: number) => each.pulumi(UP, { connection, root, files: asFiles(scripts(20, round)) });
  });
  const [ours = NaN, peer] = await race(5, ...contenders);
  return [
    {
      work: "`pulumi up`, 20 files on one host",
      unit: "ms",
      ours,
      peerName: "`@pulumi/command`, on a stand-in plugin",
      peer,
      limit: 1,
    },
  ];
}

async function fleetOf(
  count: number,
  { connection }: Sshd,
): Promise<Record<"preview" | "up" | "unsaved" | "memory" | "state", number>> {
  const fleet = await project(`const { FlexFleet, NodeConfig } = require("pulumi-aks-bootstrap");
    new FlexFleet("f", { config: new NodeConfig("c", given.spec), hosts: given.hosts, maxUnavailable: "25%" });`);
  const hosts = Object.fromEntries(
    Array.from({ length: count }, (_, index) => [`h${index}`, { ...connection, root: folderWith() }]),
  );
  const sample = { ...loadSpec(join(TOP, "test/fixtures/node.yaml")), provisioner: { kind: "custom" } };
  const given = (round: number): unknown => ({
    hosts,
    spec: { ...sample, files: [{ path: "/round", content: String(round) }] },
  });
  const [preview = NaN, up = NaN] = await race(
    1,
    (round) => fleet.pulumi(["preview"], given(round)),
    (round) => fleet.pulumi(UP, given(round)),
  );
  const state = JSON.stringify(JSON.parse(await fleet.pulumi(["stack", "export"], given(-1)))).length / count / 1024;
  // The local backend writes the whole state at each step. This shows the cost without that.
  fleet.options.env.PULUMI_SKIP_CHECKPOINTS = "true";
  const memory = await peakMemory("pulumi", UP, fleet.options);
  const start = performance.now();
  await fleet.pulumi(UP, given(-2));
  return { preview, up, state, memory, unsaved: performance.now() - start };
}

export async function manyHosts(sshd: Sshd): Promise<Row[]> {
  const [few, many] = [await fleetOf(20, sshd), await fleetOf(200, sshd)];
  const row = (work: string, unit: string, key: keyof typeof few, limit?: number): Row => ({
    work,
    unit,
    ours: many[key],
    peerName: "20 hosts",
    peer: few[key],
    limit,
  });
  return [
    row("`pulumi preview`, 200 hosts", "ms", "preview", 12),
    row("`pulumi up`, 200 hosts", "ms", "up", 12),
    row("the same, with `PULUMI_SKIP_CHECKPOINTS`", "ms", "unsaved"),
    row("its memory, all of Pulumi's processes", "MB", "memory"),
    row("its state, for each host", "KB", "state"),
  ];
}
