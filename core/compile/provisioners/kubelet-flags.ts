import { NODE_PATHS } from "../../basics/node-paths";
import type { Contract } from "../../spec/contract";
import { sortKeys } from "../../basics/tree";
import { isSetIn } from "./kubelet-config";

type Flags = Readonly<Record<string, string>>;

/** Left to its flag defaults, kubelet would let anyone on the network run commands in pods. */
const DEFAULT_FLAGS: Flags = {
  "anonymous-auth": "false",
  "authentication-token-webhook": "true",
  "authorization-mode": "Webhook",
  "client-ca-file": NODE_PATHS.caCert,
  "cluster-domain": "cluster.local",
  kubeconfig: "/var/lib/kubelet/kubeconfig",
  "read-only-port": "0",
  "rotate-certificates": "true",
};

/** Our default flags that still hold: not those that the contract takes out, or whose value is in the user's `config`. */
export function defaultsLeft(contract: Contract, config: unknown, flags: Flags): Flags {
  const holds = (name: string): boolean => !contract.omittedKubeletFlags?.includes(name) && !isSetIn(config, name);
  return Object.fromEntries(Object.entries(flags).filter(([name]) => holds(name)));
}

export function asArguments(flags: Flags): Flags {
  return Object.fromEntries(Object.entries(sortKeys(flags)).map(([name, value]) => [`--${name}`, value]));
}

/** All of kubelet's flags but its labels, with their `--`. The contract's win over the defaults. */
export function kubeletFlags(contract: Contract, config: unknown, defaults: Flags): Flags {
  const { clusterDns, taints, kubeletConfig } = contract;
  const ours = { ...DEFAULT_FLAGS, ...defaults, ...(clusterDns ? { "cluster-dns": clusterDns } : {}) };
  return asArguments({
    ...defaultsLeft(contract, config, ours),
    ...(taints.length > 0 ? { "register-with-taints": taints.join(",") } : {}),
    ...(kubeletConfig ? { config: NODE_PATHS.kubeletConfig } : {}),
    ...contract.kubeletFlags,
  });
}
