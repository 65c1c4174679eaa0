// `npm run bench [-- GROUP…]` prints the table of docs/benchmarks.md.
import { cpus, totalmem } from "node:os";
import { largeSource, manyHosts, previewLengths } from "./engine";
import { onRealNodes } from "./lab";
import { applyOnDisk, destroyMany, laterBoot, syncsForManyFolders, tenTimesTheSize } from "./local";
import type { Row } from "./measure";
import { overSsh } from "./remote";
import { deltaGrowth, sampleSize } from "./size";
import { startSshd } from "./sshd";
import type { Sshd } from "./sshd";

const GROUPS: Readonly<Record<string, (sshd: Sshd) => Row[] | Promise<Row[]>>> = {
  size: sampleSize,
  delta: deltaGrowth,
  apply: applyOnDisk,
  destroy: destroyMany,
  syncs: syncsForManyFolders,
  boot: laterBoot,
  ssh: overSsh,
  preview: previewLengths,
  fleet: manyHosts,
  source: largeSource,
  large: tenTimesTheSize,
  nodes: onRealNodes,
};

function format({ work, unit, ours, peerName = "", peer = NaN, limit }: Row): string {
  const amount = (value: number): string =>
    `${value.toLocaleString("en-US", { maximumFractionDigits: value < 100 ? 1 : 0 })} ${unit}`;
  const verdict = limit === undefined ? "" : `at most ${limit}: ${ours / peer <= limit ? "met" : "**missed**"}`;
  return `| ${work} | ${amount(ours)} | ${peerName} | ${amount(peer)} | ${(ours / peer).toPrecision(2)} | ${verdict} |`;
}

async function main(names: readonly string[]): Promise<void> {
  console.log(
    `${cpus().length} × ${cpus()[0]?.model ?? "CPU"}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}\n`,
  );
  console.log("| work | ours | peer | theirs | ratio | target |\n| --- | --- | --- | --- | --- | --- |");
  const sshd = await startSshd();
  try {
    for (const name of names.length > 0 ? names : Object.keys(GROUPS)) {
      const group = GROUPS[name];
      if (!group) throw new Error(`The groups are: ${Object.keys(GROUPS).join(", ")}`);
      for (const row of await group(sshd)) console.log(format(row));
    }
  } finally {
    sshd.stop();
  }
}

void main(process.argv.slice(2));
