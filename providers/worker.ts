// A flex host's worker takes its settings once, when the host joins. These are the ones that it then keeps.
import { sha256 } from "../core/basics/bytes";
import { NODE_PATHS, UNITS } from "../core/basics/node-paths";
import { fieldAt } from "../core/basics/tree";
import { unpackPlan } from "./packed-plans";
import type { Inputs, State } from "./state";

/** A digest of each setting's value, by the setting's name in the spec. */
export type WorkerSettings = Readonly<Record<string, string>>;

/** Each setting's place in the agent's config. The token is not among them, since a joined kubelet has no use for it. */
const KEPT: Readonly<Record<string, readonly string[]>> = {
  "contract.apiServer": ["node", "kubelet", "clusterFQDN"],
  "contract.caCert": ["node", "kubelet", "caCertData"],
  "contract.clusterDns": ["networking", "dnsServiceIP"],
  "contract.kubeletFlags.node-ip": ["node", "kubelet", "nodeIP"],
  "contract.kubernetesVersion": ["components", "kubernetes"],
  "contract.labels": ["node", "labels"],
  "contract.taints": ["node", "taints"],
  "extraConfig.bootstrap.additionalHostDevices": ["bootstrap", "additionalHostDevices"],
  "extraConfig.bootstrap.ociImage": ["bootstrap", "ociImage"],
  "extraConfig.components.containerd": ["components", "containerd"],
  "extraConfig.components.runc": ["components", "runc"],
  "extraConfig.components.sandboxImage": ["components", "sandboxImage"],
  nodeName: ["agent", "nodeName"],
};

const AGENT_VERSION = "agent's version";
const VERSIONS: readonly string[] = [AGENT_VERSION, "contract.kubernetesVersion"];
const ON_THE_NODE: readonly string[] = ["contract.labels", "contract.taints"];

export const WORKER_ADVICE: string =
  "To apply these, drain its Node, run `aks-flex-node reset` on the host, delete the Node, and run `pulumi up --refresh`. " +
  'With `cluster`, labels and taints reach the Node, and `agent.upgrade: "rejoin"` does all this for a new version.';

/** Returns nothing for a host that has no flex config. */
export function workerSettings({ plan, agent }: Pick<Inputs, "plan" | "agent">): WorkerSettings | undefined {
  const unpacked = unpackPlan(plan);
  const file = unpacked.files.find(({ path }) => path === NODE_PATHS.flexConfig);
  // Only the flex provisioner restarts the agent if it runs. A file of the user's own at that path may hold anything.
  const isFlex = unpacked.actions.some(({ kind, subject }) => kind === "try-restart" && subject === UNITS.flexAgent);
  if (!isFlex || !file || "steps" in file) return undefined;
  const config: unknown = JSON.parse(file.content.toString());
  const digests = Object.entries(KEPT).map(([name, path]): [string, string] => [
    name,
    sha256(JSON.stringify([fieldAt(config, ...path)])).slice(0, 12),
  ]);
  return { ...Object.fromEntries(digests), ...(agent?.release ? { [AGENT_VERSION]: agent.release } : {}) };
}

/** What the worker was given if the host has joined. State from before this was stored has only the last plan. */
export function joinedWith(state: State): WorkerSettings | undefined {
  return state.joinedWith ?? workerSettings(state);
}

export function changedSince(joined: WorkerSettings | undefined, now: WorkerSettings | undefined): string[] {
  return Object.entries(now ?? {}).flatMap(([name, digest]) => ((joined?.[name] ?? digest) === digest ? [] : [name]));
}

export function isRejoinDue(rejoins: boolean | undefined, changed: readonly string[]): boolean {
  return rejoins === true && changed.some((name) => VERSIONS.includes(name));
}

/** The `changed` settings that an update cannot bring to a host that has joined. */
export function missedOf({ cluster }: Inputs, changed: readonly string[]): string[] {
  return isRejoinDue(cluster?.rejoins, changed)
    ? []
    : changed.filter((name) => !cluster || !ON_THE_NODE.includes(name));
}
