// Restarts kubelet when its own config changes. This needs a cluster, which can tell whether kubelet came back.
import { NODE_PATHS, UNITS } from "../basics/node-paths";
import type { Action } from "../plan/plan";
import type { CompiledSpec } from "./compile";

/** The bootstrap kubeconfig is not listed, because a kubelet that has joined does not read it. */
const FILES: readonly string[] = [
  NODE_PATHS.kubeletEnvironment,
  NODE_PATHS.caCert,
  NODE_PATHS.kubeletUnit,
  "/etc/default/kubeletconfig.json",
  "/etc/sysconfig/kubelet",
  "/var/lib/kubelet/config.yaml",
  "/var/lib/kubelet/kubeadm-flags.env",
];

export function kubeletRestarts({ spec: { contract, provisioner }, plan }: CompiledSpec): Action[] {
  const { config, "config-dir": configFolder } = contract?.kubeletFlags ?? {};
  const folders = [`${NODE_PATHS.kubeletUnit}.d`, configFolder].flatMap((folder) => folder?.replace(/\/*$/, "/") ?? []);
  const paths = plan.files
    .map(({ path }) => path)
    .filter((path) => FILES.includes(path) || path === config || folders.some((folder) => path.startsWith(folder)));
  // A flex worker's kubelet reads none of the host's files.
  return paths.length > 0 && provisioner?.kind !== "flex"
    ? [{ kind: "try-restart", subject: UNITS.kubelet, paths }]
    : [];
}
