// Paths and units on the node. They are public: see docs/formats.md.
export const NODE_PATHS = {
  contract: "/etc/aks-bootstrap/bootstrap.yaml",
  state: "/var/lib/aks-bootstrap",
  kubeletEnvironment: "/etc/default/kubelet",
  bootstrapKubeconfig: "/var/lib/kubelet/bootstrap-kubeconfig",
  caCert: "/etc/kubernetes/certs/ca.crt",
  kubeletUnit: "/etc/systemd/system/kubelet.service",
  kubeletDropIn: "/etc/systemd/system/kubelet.service.d/50-aks-bootstrap.conf",
  controller: "/opt/azure/containers/aks-node-controller",
  controllerConfig: "/opt/azure/containers/aks-node-controller-config.json",
  provisionComplete: "/opt/azure/containers/provision.complete",
  provisionResult: "/var/log/azure/aks/provision.json",
  flexAgent: "/usr/local/bin/aks-flex-node",
  flexConfig: "/etc/aks-flex-node/config.json",
  flexJoined: "/etc/aks-flex-node/daemon-state.json",
  kubeletConfig: "/etc/aks-bootstrap/kubelet-config.yaml",
  /** It sorts after every numbered file, AKS's 999 too, and so wins. */
  sysctls: "/etc/sysctl.d/zz-aks-bootstrap.conf",
  kernelModules: "/etc/modules-load.d/aks-bootstrap.conf",
  registries: "/etc/containerd/certs.d",
  units: "/etc/systemd/system",
} as const;

export const UNITS = {
  kubelet: "kubelet.service",
  controller: "aks-node-controller.service",
  flexAgent: "aks-flex-node-agent.service",
  firstBoot: "aks-bootstrap.service",
} as const;

export const DROP_IN_NAME: string = "50-aks-bootstrap.conf";

export const DEFAULT_MACHINES: readonly string[] = ["kube1", "kube2"];

export function machineUnit(machine: string): string {
  return `systemd-nspawn@${machine}.service`;
}

/** The units that must never see a node half configured. */
export function dependentUnits(machines: readonly string[] = []): string[] {
  return [
    UNITS.kubelet,
    UNITS.controller,
    UNITS.flexAgent,
    ...[...new Set([...DEFAULT_MACHINES, ...machines])].map(machineUnit),
  ];
}
