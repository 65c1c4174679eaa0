// A compiled spec as the state of a running host, or of a pool's running instance.
import { resolve } from "node:path";
import { LARGE_FILE_BYTES } from "../basics/limits";
import { memoiseFor } from "../basics/memoise";
import { NODE_PATHS, UNITS } from "../basics/node-paths";
import type { CompiledSpec } from "../compile/compile";
import { hostPlan, instancePlan } from "../compile/delivery";
import { firstBootFields, firstBootParts } from "../compile/first-boot";
import { configDigest, nodeNameOf } from "../compile/contract";
import type { Action, Plan } from "../plan/plan";
import { installLines } from "./state";
import type { NodeState } from "./state";
import { fromPlan } from "./wire";
import { workerSettings } from "./worker";

/** The bootstrap kubeconfig is not listed, because a kubelet that has joined does not read it. */
const KUBELET_FILES: readonly string[] = [
  NODE_PATHS.kubeletEnvironment,
  NODE_PATHS.caCert,
  NODE_PATHS.kubeletUnit,
  "/etc/default/kubeletconfig.json",
  "/etc/sysconfig/kubelet",
  "/var/lib/kubelet/config.yaml",
  "/var/lib/kubelet/kubeadm-flags.env",
];

/** Restarts kubelet when its own config changes. This needs a cluster, which can tell whether kubelet came back. */
function kubeletRestarts({ spec: { contract, provisioner }, plan }: CompiledSpec): Action[] {
  const { config, "config-dir": configFolder } = contract?.kubeletFlags ?? {};
  const folders = [`${NODE_PATHS.kubeletUnit}.d`, configFolder].flatMap((folder) => folder?.replace(/\/*$/, "/") ?? []);
  const paths = plan.files
    .map(({ path }) => path)
    .filter((path) => KUBELET_FILES.includes(path) || path === config || folders.some((each) => path.startsWith(each)));
  // A flex worker's kubelet reads none of the host's files.
  return paths.length > 0 && provisioner?.kind !== "flex"
    ? [{ kind: "try-restart", subject: UNITS.kubelet, paths }]
    : [];
}

/** By its path on the node, where each large `source` file lies on this machine. */
function largeSources({ spec, plan }: CompiledSpec): Map<string, string> {
  const large = plan.files.filter(({ content }) => content.length > LARGE_FILE_BYTES && !installLines(content));
  const isLarge = (path: string): boolean => large.some((file) => file.path === path);
  return new Map(spec.files.flatMap(({ path, source }) => (source && isLarge(path) ? [[path, resolve(source)]] : [])));
}

function stateOf({ spec, plan: whole }: CompiledSpec, plan: Plan, sources?: Map<string, string>): NodeState {
  const { contract, provisioner } = spec;
  return {
    ...fromPlan(plan, sources),
    provisioner: contract && (provisioner?.kind ?? "custom"),
    nodeName: nodeNameOf(spec),
    registration: contract && { labels: contract.labels, taints: contract.taints },
    digest: configDigest(whole, contract),
  };
}

/** A fleet's hosts mostly share one spec. */
const anyHostState = memoiseFor((compiled: CompiledSpec): NodeState => {
  const state = stateOf(compiled, hostPlan(compiled), largeSources(compiled));
  return { ...state, worker: state.provisioner === "flex" ? workerSettings(compiled.plan) : undefined };
});

/** `restart` are the units to restart when any file changes. */
export function hostState(compiled: CompiledSpec, hasCluster: boolean, restart: readonly string[] = []): NodeState {
  const state = anyHostState(compiled);
  const restarts = [...new Set(restart)].map((subject): Action => ({ kind: "restart", subject }));
  return { ...state, actions: [...state.actions, ...restarts, ...(hasCluster ? kubeletRestarts(compiled) : [])] };
}

export function instanceState(compiled: CompiledSpec, hasCluster: boolean): NodeState {
  const state = stateOf(compiled, instancePlan(compiled));
  return {
    ...state,
    actions: [...state.actions, ...(hasCluster ? kubeletRestarts(compiled) : [])],
    firstBoot: { parts: firstBootParts(compiled), fields: firstBootFields(compiled) },
  };
}
