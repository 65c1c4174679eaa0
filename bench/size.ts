import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { decodeCustomData, loadSpec, renderCustomData } from "pulumi-aks-bootstrap/core";
import { CLI, folderWith, median, run, TOP } from "./measure";
import type { Row } from "./measure";

const WATCHED = "parts/linux/cloud-init/artifacts/";
const UBUNTU_SCRIPT = /^(ubuntu\/)?cse_(helpers|install|config|main|start)(_ubuntu)?\.sh$/;

export function sampleSize(): Row[] {
  const spec = loadSpec(join(TOP, "test/fixtures/node.yaml"));
  const [boothook, ignition] = [renderCustomData(spec).length, renderCustomData({ ...spec, distro: "flatcar" }).length];
  const row = { unit: "characters", limit: 1 };
  return [
    { ...row, work: "custom data for the sample spec", ours: boothook, peerName: "the budget", peer: 20_000 },
    { ...row, work: "the same for Ignition", ours: ignition, peerName: "Azure's limit", peer: 87_380 },
  ];
}

/** A model of AgentBaker's inline form: each file without its comment lines, gzipped, in base64. */
function upstreamSize(content: string): number {
  return gzipSync(content.replace(/^\s*#(?!!).*\n/gm, "")).toString("base64").length;
}

/** Every hotfix tag of 2025 and 2026 that touches an Ubuntu node's scripts, in the clone that `$AGENTBAKER` names. */
export async function deltaGrowth(): Promise<Row[]> {
  const repo = process.env.AGENTBAKER;
  if (!repo) {
    console.error("Left out the hotfix sizes: set AGENTBAKER to a clone of Azure/AgentBaker.");
    return [];
  }
  const git = (...args: string[]): string[] =>
    execFileSync("git", ["-C", repo, ...args], { encoding: "utf8" }).split("\n");
  const tags = git("tag");
  const bare = renderCustomData({ distro: "ubuntu" }).length;
  const sizes: Record<"delta" | "inline" | "url" | "upstream", number[]> = {
    delta: [],
    inline: [],
    url: [],
    upstream: [],
  };
  for (const head of tags.filter((tag) => /^v0\.202[56]\d{4}\.[1-9]$/.test(tag))) {
    const base = head.replace(/\d$/, "0");
    const changed = tags.includes(base)
      ? git("diff", "--name-only", "--no-renames", base, head, "--", WATCHED).filter(Boolean)
      : [];
    const others = changed.filter((path) => !UBUNTU_SCRIPT.test(path.slice(WATCHED.length)));
    if (others.length === changed.length) continue;
    const [path, imageVersion] = [folderWith(), `${head.slice(3, 9)}.${head.slice(9, 11)}.0`];
    const flags = ["--repo", repo, "--base", base, "--head", head, "--image-version", imageVersion, "--out", path];
    await run(process.execPath, [CLI, "hotfix", "build", ...flags, ...others.flatMap((other) => ["--ignore", other])]);
    for (const delivery of ["delta", "inline", "url"] as const) {
      const url = delivery === "url" ? "https://example.com/channel" : undefined;
      const data = renderCustomData({ distro: "ubuntu", imageVersion, hotfix: { path, delivery, url } });
      sizes[delivery].push(data.length - bare);
      if (delivery !== "inline") continue;
      sizes.upstream.push(
        Object.values(decodeCustomData(data)).reduce((sum, { content }) => sum + upstreamSize(content), 0),
      );
    }
  }
  const peer = { unit: "characters", peerName: "AgentBaker's inline form", peer: median(sizes.upstream) };
  return [
    {
      work: `growth from a hotfix as delta, median of ${sizes.delta.length} tags`,
      ours: median(sizes.delta),
      ...peer,
      limit: 0.1,
    },
    { work: "the same, inline", ours: median(sizes.inline), ...peer },
    { work: "the same, by url", ours: median(sizes.url), ...peer },
  ];
}
