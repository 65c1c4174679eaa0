// The rows that need real nodes. The lab measures them, in namespaces of its own.
import { run, TOP } from "./measure";
import type { Row } from "./measure";

export async function onRealNodes(): Promise<Row[]> {
  const output = await run("bash", ["test/lab/run.sh", "test/lab/rollout.bench.ts"], { cwd: TOP });
  const timesOf = (name: string): Pick<Row, "unit" | "ours" | "peer"> => {
    const [, ours, peer] = new RegExp(`^times ${name} (\\S+) (\\S+)$`, "m").exec(output) ?? [];
    return { unit: "ms", ours: Number(ours), peer: Number(peer) };
  };
  return [
    { work: "drain 30 pods", ...timesOf("drain"), peerName: "`kubectl drain`", limit: 1.2 },
    {
      work: "drain, change and reboot 3 nodes in turn",
      ...timesOf("rollout"),
      peerName: "Ansible, with `serial` and `kubectl drain`",
      limit: 0.5,
    },
  ];
}
