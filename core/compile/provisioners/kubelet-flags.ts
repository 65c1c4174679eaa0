import { NODE_PATHS } from "../../basics/node-paths";
import type { Contract } from "../../spec/contract";
import { sortKeys } from "../../basics/tree";

/** Left to its flag defaults, kubelet would let anyone on the network run commands in pods. */
const DEFAULT_FLAGS: Readonly<Record<string, string>> = {
  "anonymous-auth": "false",
  "authentication-token-webhook": "true",
  "authorization-mode": "Webhook",
  "client-ca-file": NODE_PATHS.caCert,
  "cluster-domain": "cluster.local",
  kubeconfig: "/var/lib/kubelet/kubeconfig",
  "read-only-port": "0",
  "rotate-certificates": "true",
};

/** The flags with their `--`, but for those that the contract takes out. */
export function asArguments(contract: Contract, flags: Readonly<Record<string, string>>): Record<string, string> {
  const kept = Object.entries(sortKeys(flags)).filter(([name]) => !contract.omittedKubeletFlags?.includes(name));
  return Object.fromEntries(kept.map(([name, value]) => [`--${name}`, value]));
}

/** All of kubelet's flags but its labels, with their `--`. The contract's win over the defaults. */
export function kubeletFlags(contract: Contract, defaults: Readonly<Record<string, string>>): Record<string, string> {
  return asArguments(contract, {
    ...DEFAULT_FLAGS,
    ...defaults,
    ...(contract.clusterDns ? { "cluster-dns": contract.clusterDns } : {}),
    ...(contract.taints.length > 0 ? { "register-with-taints": contract.taints.join(",") } : {}),
    ...contract.kubeletFlags,
  });
}
