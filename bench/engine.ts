// The rows that run under the Pulumi engine.
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { loadSpec } from "pulumi-aks-bootstrap/core";
import { folderWith, peakMemory, race, TOP } from "./measure";
import type { Row } from "./measure";
import { project, UP } from "./project";
import type { Project } from "./project";
import type { Sshd } from "./sshd";

const BUDGET = "the budget";

const FLEET = `new FlexFleet("f", { config: new NodeConfig("c", given.spec), hosts: given.hosts, maxUnavailable: "25%" });`;
const POOLS = `const base = new NodeConfig("base", given.spec);
  for (const tier of ["gpu", "search", "web"])
    new NodePool(tier, { config: base.extend(tier, { contract: { labels: { tier } } }), ...given.pool });`;

/** The sample spec, with another value for one label. */
function sampleWith(kind: string, team: string): unknown {
  const { contract, ...sample } = loadSpec(join(TOP, "test/fixtures/node.yaml"));
  return { ...sample, provisioner: { kind }, contract: { ...contract, labels: { ...contract?.labels, team } } };
}

function hostsBehind({ connection }: Sshd, count: number): unknown {
  return Object.fromEntries(
    Array.from({ length: count }, (_, index) => [`h${index}`, { ...connection, root: folderWith() }]),
  );
}

async function linesOfPreview(program: string, kind: string, rest: object): Promise<number> {
  const stack = await project(program);
  stack.give({ ...rest, spec: sampleWith(kind, "ml") });
  await stack.pulumi(UP);
  stack.give({ ...rest, spec: sampleWith(kind, "web") });
  return (await stack.pulumi(["preview", "--diff"])).trimEnd().split("\n").length;
}

export async function previewLengths(sshd: Sshd): Promise<Row[]> {
  const pool = {
    resourceGroupName: "rg",
    location: "westus2",
    subnetId:
      "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/rg/providers/Microsoft.Network/virtualNetworks/net/subnets/nodes",
    vmSize: "Standard_D4s_v5",
    image: "/image",
    sshPublicKey: "key",
  };
  const row = { unit: "lines", peerName: BUDGET, limit: 1 };
  return [
    {
      ...row,
      work: "the preview of one label, 3 pools",
      ours: await linesOfPreview(POOLS, "aks", { pool }),
      peer: 100,
    },
    {
      ...row,
      work: "the same, 20 hosts",
      ours: await linesOfPreview(FLEET, "custom", { hosts: hostsBehind(sshd, 20) }),
      peer: 200,
    },
  ];
}

type FleetFigures = Record<"preview" | "up" | "unsaved" | "memory" | "state", number>;

async function measureFleet(count: number, sshd: Sshd): Promise<FleetFigures> {
  const [fleet, hosts] = [await project(FLEET), hostsBehind(sshd, count)];
  let changes = 0;
  const change = (skipsCheckpoints: boolean): Project => {
    // The local backend writes the whole state at each step, unless this is set.
    fleet.options.env.PULUMI_SKIP_CHECKPOINTS = String(skipsCheckpoints);
    fleet.give({ hosts, spec: sampleWith("custom", `round${changes++}`) });
    return fleet;
  };
  const [preview = NaN, up = NaN, unsaved = NaN] = await race(
    3,
    () => change(false).pulumi(["preview"]),
    () => change(false).pulumi(UP),
    () => change(true).pulumi(UP),
  );
  const memory = await peakMemory("pulumi", UP, change(true).options);
  return { preview, up, unsaved, memory, state: (await fleet.stateSize("FlexFleet")) / count };
}

export async function manyHosts(sshd: Sshd): Promise<Row[]> {
  const [few, many] = [await measureFleet(20, sshd), await measureFleet(200, sshd)];
  const row = (work: string, unit: string, key: keyof FleetFigures, limit?: number): Row => ({
    work,
    unit,
    ours: many[key],
    peerName: "20 hosts",
    peer: few[key],
    limit,
  });
  return [
    { work: "state for each of 20 hosts", unit: "KB", ours: few.state, peerName: BUDGET, peer: 16, limit: 1 },
    row("the same, 200 hosts", "KB", "state", 1.01),
    row("`pulumi preview`, 200 hosts", "ms", "preview", 12),
    row("`pulumi up`, 200 hosts", "ms", "up", 10),
    row("the same, with `PULUMI_SKIP_CHECKPOINTS`", "ms", "unsaved", 5),
    row("its memory, all of Pulumi's processes", "MB", "memory"),
  ];
}

export async function largeSource({ connection }: Sshd): Promise<Row[]> {
  const stack = await project(`const config = new NodeConfig("c", { distro: "other", files: [given.file] });
    new FlexNode("n", { config, connection: given.connection });`);
  const source = join(folderWith({ large: randomBytes(16 * 2 ** 20) }), "large");
  stack.give({ file: { path: "/large", source }, connection: { ...connection, root: folderWith() } });
  const memory = await peakMemory("pulumi", UP, stack.options);
  const row = { peerName: BUDGET, limit: 1 };
  return [
    { ...row, work: "`pulumi up` with a `source` of 16 MiB: memory", unit: "MB", ours: memory, peer: 1024 },
    { ...row, work: "the same: state", unit: "KB", ours: await stack.stateSize(""), peer: 100 },
  ];
}
