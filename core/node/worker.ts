// A flex host's worker takes its settings once, when the host joins. These are the ones that it then keeps.
import { NODE_PATHS } from "../basics/node-paths";
import { fieldAt } from "../basics/tree";
import { shortDigest } from "../compile/first-boot";
import type { Plan } from "../plan/plan";
import type { Agent } from "../rollout/agent";
import type { Digests, NodeState } from "./state";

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

/** Beside those settings, a host records under this name the digest of the agent's archive that it got. */
export const AGENT_VERSION: string = "agent's version";
const VERSIONS: readonly string[] = [AGENT_VERSION, "contract.kubernetesVersion"];
const ON_THE_NODE: readonly string[] = ["contract.labels", "contract.taints"];

export function workerSettings({ files }: Plan): Digests {
  const file = files.find(({ path }) => path === NODE_PATHS.flexConfig);
  const config: unknown = file && "content" in file ? JSON.parse(file.content.toString()) : {};
  const digests = Object.entries(KEPT).map(
    ([name, path]) => [name, shortDigest(JSON.stringify([fieldAt(config, ...path)]))] as const,
  );
  return Object.fromEntries(digests);
}

/** How a worker that has joined differs from what is wanted now. */
export interface WorkerChange {
  /** The names of the settings that differ. */
  readonly changed: readonly string[];
  /** Those of them for which the host joins again. */
  readonly rejoinsFor: readonly string[];
  /** Those that an update cannot bring to it. */
  readonly missed: readonly string[];
}

export function compareWorker(
  joinedWith: Digests,
  { worker = {} }: NodeState,
  agent: Agent | undefined,
  hasCluster: boolean,
): WorkerChange {
  const changed = Object.keys(worker).filter((name) => (joinedWith[name] ?? worker[name]) !== worker[name]);
  // The digests for other processors may come and go.
  const release = joinedWith[AGENT_VERSION];
  if (agent && release !== undefined && release !== agent.amd64 && release !== agent.arm64) changed.push(AGENT_VERSION);
  const rejoinsFor = agent?.rejoins ? changed.filter((name) => VERSIONS.includes(name)) : [];
  const missed = rejoinsFor.length > 0 ? [] : changed.filter((name) => !hasCluster || !ON_THE_NODE.includes(name));
  return { changed, rejoinsFor, missed };
}
