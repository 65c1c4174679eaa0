// Warnings about settings that have no effect on a stock AKS image.
import type { Distro } from "../../basics/distros";
import { NODE_PATHS } from "../../basics/node-paths";
import { warningIf } from "../../basics/notices";
import type { Notice } from "../../basics/notices";
import type { FieldPath } from "../../basics/problems";
import type { FileSpec } from "../../spec/files";
import type { AksProvisioner } from "../../spec/provisioners";

const KUBELET_DROP_INS =
  /^\/etc\/systemd\/system\/kubelet\.service\.d\/10-(cgroupv2|containerd-base-flag|credential-validation|ensure-imds-restriction|tlsbootstrap|watchdog)\.conf$/;
const OWN_DROP_IN = "give your drop-in another name, such as 90-site.conf";

/** The files that provisioning overwrites after we have written them, each with what to use instead. */
const OVERWRITTEN: Readonly<Record<string, string>> = {
  "/etc/containerd/config.toml":
    "use registries, which writes /etc/containerd/certs.d/HOST/hosts.toml, or write your config to another path " +
    "and pass it as --config in a drop-in for containerd.service",
  "/etc/containerd/kubenet_template.conf": "use networkPlugin: none, and write your own config in /etc/cni/net.d",
  [NODE_PATHS.kubeletEnvironment]: "use contract.kubeletFlags and contract.labels",
  [NODE_PATHS.bootstrapKubeconfig]: "use contract.apiServer and contract.bootstrapToken",
  [NODE_PATHS.caCert]: "use contract.caCert",
  "/etc/kubernetes/azure.json": "use the provisioner's own fields, or its extraConfig.cluster_config",
  "/etc/kubernetes/certs/kubeletserver.crt": "use another path, and name it in the flag tls-cert-file",
  "/etc/kubernetes/certs/kubeletserver.key": "use another path, and name it in the flag tls-private-key-file",
  "/var/lib/kubelet/credential-provider-config.yaml":
    "use another path, and name it in the flag image-credential-provider-config",
  "/etc/sysctl.d/999-sysctl-aks.conf": "use a name that sorts after it, such as /etc/sysctl.d/999-sysctl-site.conf",
  "/etc/sysctl.d/99-force-bridge-forward.conf": "use a name that sorts after it, such as /etc/sysctl.d/99-site.conf",
  "/etc/modules-load.d/br_netfilter.conf": "give your file another name",
  "/etc/modules-load.d/nf_conntrack.conf": "give your file another name",
  "/etc/systemd/system/containerd.service.d/exec_start.conf": "give your drop-in another name, such as site.conf",
};

export function findOverwritten(files: readonly FileSpec[]): Notice[] {
  return files.flatMap(({ path }, index) => {
    const advice = KUBELET_DROP_INS.test(path) ? OWN_DROP_IN : OVERWRITTEN[path];
    return warningIf(
      advice,
      "overwritten",
      ["files", index, "path"],
      `AKS's provisioning overwrites ${path}; ${advice ?? ""}`,
    );
  });
}

/** The other distros' scripts have no step that installs it, and fail when they are asked to. */
export function canRunDevicePlugin(distro: Distro): boolean {
  return distro === "ubuntu" || distro === "azurelinux";
}

export function findIdleOptions(
  { gpu, networkPlugin, vnetCniPluginsUrl, proxy }: AksProvisioner,
  distro: Distro,
): Notice[] {
  const idleIf = (condition: unknown, field: FieldPath, why: string): Notice[] =>
    warningIf(condition, "no-effect", ["provisioner", ...field], `has no effect ${why}`);
  const withoutDriver = gpu?.installDriver === false;
  const needsDriver = "with installDriver: false, because provisioning then skips all of its GPU steps";
  const needsDaemonSet = `on ${distro}; run NVIDIA's device plugin as a DaemonSet`;
  const needsProxy = "without httpProxy or httpsProxy; to trust a CA alone, use customCaCerts";
  return [
    ...idleIf(withoutDriver && gpu.devicePlugin, ["gpu", "devicePlugin"], needsDriver),
    ...idleIf(withoutDriver && gpu.instanceProfile, ["gpu", "instanceProfile"], needsDriver),
    ...idleIf(gpu?.devicePlugin && !canRunDevicePlugin(distro), ["gpu", "devicePlugin"], needsDaemonSet),
    ...idleIf(vnetCniPluginsUrl && networkPlugin !== "azure", ["vnetCniPluginsUrl"], "without networkPlugin: azure"),
    ...idleIf(proxy && !proxy.httpProxy && !proxy.httpsProxy, ["proxy"], needsProxy),
  ];
}
