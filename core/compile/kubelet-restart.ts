// With a cluster to tell whether kubelet came back, a change to its own config restarts it.
import { NODE_PATHS, UNITS } from "../basics/node-paths";
import type { Action } from "../plan/plan";
import type { CompiledSpec } from "./compile";

/** Not the bootstrap kubeconfig, which a kubelet that has joined does not read. */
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
