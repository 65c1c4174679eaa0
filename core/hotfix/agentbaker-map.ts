// The built-in map. Its paths, modes and distros are those of Azure/AgentBaker's image build at commit 06836ee230:
// packer_source.sh, the Packer templates and azlosguard.yml. Flatcar has the files of its last template, of July 2026.
import { posix } from "node:path";
import { AKS_DISTROS, PACKAGE_NAMES } from "../basics/distros";
import type { AksDistro } from "../basics/distros";
import { UNSUPPORTED, WARNINGS } from "./agentbaker-caveats";
import type { Mapping, SourceMap } from "./source-map";
import { KEPT_BY_CUSTOM_IMAGES } from "./payload";

const SCRIPTS = "/opt/azure/containers";
const UNITS = "/etc/systemd/system";

/** Files that share a folder, a mode and their distros. */
interface Group {
  readonly folder: string;
  readonly mode: string;
  /** OS Guard has an image build of its own, which gives some files another mode. */
  readonly osguardMode?: string;
  /** @default all five */
  readonly on?: readonly AksDistro[];
  /** Sources that keep their file name. */
  readonly files?: readonly string[];
  /** Sources that get another name, each with its path within `folder`. */
  readonly renamed?: Readonly<Record<string, string>>;
}

function allBut(...others: readonly AksDistro[]): AksDistro[] {
  return AKS_DISTROS.filter((distro) => !others.includes(distro));
}

const UBUNTU_AND_AZURE_LINUX: readonly AksDistro[] = ["ubuntu", "azurelinux"];

/** What AgentBaker's own custom data can deliver too. It renders these as templates, and a node may have one that its image lacks. */
const PROVISIONING_FILES: readonly Group[] = [
  {
    folder: SCRIPTS,
    mode: "0744",
    files: ["init-aks-cloud.sh"],
    renamed: {
      "cse_helpers.sh": "provision_source.sh",
      "cse_install.sh": "provision_installs.sh",
      "cse_config.sh": "provision_configs.sh",
      "cse_main.sh": "provision.sh",
      "cse_start.sh": "provision_start.sh",
    },
  },
  ...AKS_DISTROS.map((distro) => {
    const sources = PACKAGE_NAMES[distro];
    const suffix = distro === "osguard" ? distro : sources;
    const renamed = {
      [`${sources}/cse_helpers_${suffix}.sh`]: "provision_source_distro.sh",
      [`${sources}/cse_install_${suffix}.sh`]: "provision_installs_distro.sh",
    };
    return { folder: SCRIPTS, mode: "0744", on: [distro], renamed };
  }),
  { folder: UNITS, mode: "0600", files: ["kubelet.service", "reconcile-private-hosts.service"] },
  { folder: "/opt/azure-network", mode: "0755", files: ["configure-azure-network.sh"] },
  { folder: "/etc/udev/rules.d", mode: "0644", files: ["99-azure-network.rules"] },
];

const IMAGE_SCRIPTS: readonly Group[] = [
  {
    folder: SCRIPTS,
    mode: "0755",
    files: [
      "aks-check-network.sh",
      "aks-diagnostic.py",
      "aks-log-collector-send.py",
      "aks-log-collector.sh",
      // The launcher's name until late July 2026.
      "aks-node-controller-wrapper.sh",
      "disk_queue.sh",
      "ensure-no-dup.sh",
      "ensure_imds_restriction.sh",
      "measure-tls-bootstrapping-latency.sh",
      "validate-kubelet-credentials.sh",
    ],
    renamed: { "block_wireserver.sh": "kubelet.sh", "localdns.sh": "localdns/localdns.sh" },
  },
  {
    folder: SCRIPTS,
    mode: "0755",
    on: allBut("flatcar"),
    files: ["aks-node-controller-launcher.sh", "emit-kubelet-active-flags.sh"],
    renamed: { "localdns_exporter.sh": "localdns/localdns_exporter.sh" },
  },
  { folder: SCRIPTS, mode: "0755", on: allBut("flatcar", "osguard"), files: ["aks-localdns-hosts-setup.sh"] },
  {
    folder: SCRIPTS,
    mode: "0744",
    renamed: {
      "cse_preload.sh": "provision_preload.sh",
      "cse_redact_cloud_config.py": "provision_redact_cloud_config.py",
      "cse_send_logs.py": "provision_send_logs.py",
      "reconcile-private-hosts.sh": "reconcilePrivateHosts.sh",
    },
  },
  { folder: SCRIPTS, mode: "0744", osguardMode: "0755", files: ["cloud-init-status-check.sh"] },
  { folder: SCRIPTS, mode: "0744", on: allBut("flatcar"), files: ["fetch_provision_config.py"] },
  {
    folder: SCRIPTS,
    mode: "0744",
    on: allBut("osguard"),
    files: ["setup-custom-search-domains.sh"],
    renamed: { "cis.sh": "provision_cis.sh" },
  },
  { folder: SCRIPTS, mode: "0544", files: ["bind-mount.sh", "enable-dhcpv6.sh", "sync-container-logs.sh"] },
  { folder: SCRIPTS, mode: "0544", on: allBut("osguard"), files: ["mig-partition.sh"] },
  { folder: SCRIPTS, mode: "0544", on: ["ubuntu", "flatcar"], files: ["ubuntu/ubuntu-snapshot-update.sh"] },
  { folder: SCRIPTS, mode: "0544", on: ["ubuntu"], files: ["ubuntu/gb/format-mount-nvme-root.sh"] },
  { folder: SCRIPTS, mode: "0544", on: ["azurelinux"], files: ["mariner/mariner-package-update.sh"] },
  {
    folder: "/opt/scripts",
    mode: "0755",
    files: ["cgroup-memory-telemetry.sh", "cgroup-pressure-telemetry.sh", "update_certs.sh"],
  },
  { folder: "/opt/scripts", mode: "0755", osguardMode: "0744", files: ["ipv6_nftables.sh"] },
  { folder: "/opt/bin", mode: "0755", files: ["ci-syslog-watcher.sh"] },
  { folder: "/opt/bin", mode: "0755", on: UBUNTU_AND_AZURE_LINUX, files: ["node-exporter/node-exporter-startup.sh"] },
  { folder: "/opt/bin", mode: "0544", on: allBut("osguard"), renamed: { "aks-logrotate.sh": "logrotate.sh" } },
  {
    folder: "/usr/share/inspektor-gadget",
    mode: "0755",
    on: UBUNTU_AND_AZURE_LINUX,
    files: [
      "inspektor-gadget/baseline/usr/share/inspektor-gadget/import_gadgets.sh",
      "inspektor-gadget/baseline/usr/share/inspektor-gadget/remove_gadgets.sh",
    ],
  },
];

const IMAGE_UNITS: readonly (Omit<Group, "folder"> & Partial<Group>)[] = [
  {
    mode: "0644",
    osguardMode: "0600",
    files: [
      "aks-check-network.service",
      "aks-log-collector.service",
      "aks-log-collector.slice",
      "aks-log-collector.timer",
      "aks-node-controller.service",
      "cgroup-memory-telemetry.service",
      "cgroup-memory-telemetry.timer",
      "cgroup-pressure-telemetry.service",
      "cgroup-pressure-telemetry.timer",
      "ci-syslog-watcher.path",
      "ci-syslog-watcher.service",
      "ipv6_nftables.service",
      "kms.service",
      "localdns.service",
      "measure-tls-bootstrapping-latency.service",
      "update_certs.path",
    ],
  },
  { mode: "0644", osguardMode: "0600", on: allBut("flatcar"), files: ["emit-kubelet-active-flags.service"] },
  {
    mode: "0644",
    osguardMode: "0600",
    on: ["azurelinux", "osguard"],
    files: ["containerd.service"],
    renamed: { "mariner/update_certs_mariner.service": "update_certs.service" },
  },
  {
    mode: "0644",
    files: ["disk_queue.service", "ipv6_nftables"],
    renamed: {
      "aks-logrotate-override.conf": "logrotate.timer.d/override.conf",
      "localdns-delegate.conf": "localdns.service.d/delegate.conf",
    },
  },
  { mode: "0644", on: allBut("flatcar"), files: ["localdns-exporter.socket", "localdns-exporter@.service"] },
  {
    mode: "0644",
    on: allBut("osguard"),
    renamed: { "aks-logrotate.service": "logrotate.service", "aks-logrotate.timer": "logrotate.timer" },
  },
  {
    mode: "0644",
    on: allBut("flatcar", "osguard"),
    files: ["aks-localdns-hosts-setup.service", "aks-localdns-hosts-setup.timer"],
  },
  {
    mode: "0644",
    on: allBut("azurelinux", "osguard"),
    files: ["ubuntu/snapshot-update.service", "ubuntu/snapshot-update.timer"],
  },
  {
    mode: "0644",
    on: ["azurelinux"],
    renamed: {
      "mariner/package-update.service": "snapshot-update.service",
      "mariner/package-update.timer": "snapshot-update.timer",
    },
  },
  {
    mode: "0644",
    on: ["ubuntu", "flatcar"],
    files: ["nvidia-modprobe.service"],
    renamed: { "docker_clear_mount_propagation_flags.conf": "docker.service.d/clear_mount_propagation_flags.conf" },
  },
  {
    mode: "0644",
    on: UBUNTU_AND_AZURE_LINUX,
    files: [
      "node-exporter/baseline/etc/systemd/system/node-exporter-restart.path",
      "node-exporter/baseline/etc/systemd/system/node-exporter-restart.service",
      "node-exporter/baseline/etc/systemd/system/node-exporter.service",
    ],
  },
  { mode: "0644", on: ["ubuntu"], files: ["update_certs.service"] },
  { mode: "0644", on: ["acl"], files: ["acl/update_certs.service"] },
  { mode: "0644", on: ["flatcar"], files: ["flatcar/update_certs.service"] },
  {
    mode: "0600",
    files: [
      "bind-mount.service",
      "dhcpv6.service",
      "ensure-no-dup.service",
      "secure-tls-bootstrap.service",
      "sync-container-logs.service",
    ],
  },
  { mode: "0600", on: allBut("osguard"), files: ["mig-partition.service"] },
  { mode: "0600", on: ["osguard"], files: ["resolv-uplink-override.service"] },
  {
    mode: "0600",
    on: ["ubuntu"],
    files: ["ubuntu/gb/format-mount-nvme-root.service"],
    renamed: { "ubuntu/gb/format-mount-kubelet.conf": "kubelet.service.d/11-fmtmount.conf" },
  },
  {
    folder: "/usr/lib/systemd/system",
    mode: "0644",
    on: UBUNTU_AND_AZURE_LINUX,
    files: ["inspektor-gadget/baseline/usr/lib/systemd/system/ig-import-gadgets.service"],
  },
];

const IMAGE_SETTINGS: readonly Group[] = [
  {
    folder: "/etc",
    mode: "0644",
    files: ["crictl.yaml"],
    renamed: {
      "logrotate-d-rsyslog-CIS.conf": "logrotate.d/rsyslog-cis.conf",
      "pam-d-su": "pam.d/su",
      "sysctl-d-60-CIS.conf": "sysctl.d/60-CIS.conf",
    },
  },
  {
    folder: "/etc",
    mode: "0644",
    on: allBut("osguard"),
    renamed: {
      "aks-rsyslog": "logrotate.d/rsyslog",
      "apt-preferences": "apt/preferences",
      "etc-issue": "issue",
      "etc-issue.net": "issue.net",
    },
  },
  {
    folder: "/etc",
    mode: "0644",
    on: ["ubuntu"],
    renamed: {
      "51-azure-nvidia.cfg": "default/grub.d/51-azure-nvidia.cfg",
      "ubuntu/gb/doca.pub": "apt/keyrings/doca-net.pub",
      "ubuntu/gb/modprobe-nvidia-parameters.conf": "modprobe.d/nvidia.conf",
      "ubuntu/gb/nvidia-peermem.conf": "modules-load.d/nvidia-peermem.conf",
    },
  },
  { folder: "/etc/grub.d", mode: "0755", on: ["ubuntu"], files: ["10_azure_nvidia"] },
  {
    folder: "/etc/node-exporter.d",
    mode: "0644",
    on: UBUNTU_AND_AZURE_LINUX,
    files: ["node-exporter/baseline/etc/node-exporter.d/web-config.yml"],
  },
  {
    folder: "/etc/pam.d",
    mode: "0644",
    on: ["ubuntu", "flatcar"],
    renamed: { "pam-d-common-account": "common-account", "pam-d-common-password": "common-password" },
  },
  {
    folder: "/etc/pam.d",
    mode: "0644",
    on: allBut("ubuntu", "flatcar"),
    renamed: { "mariner/pam-d-system-auth": "system-auth", "mariner/pam-d-system-password": "system-password" },
  },
  { folder: "/etc/profile.d", mode: "0755", renamed: { "profile-d-cis.sh": "CIS.sh" } },
  { folder: "/etc/profile.d", mode: "0755", on: allBut("osguard"), renamed: { "profile-d-path.sh": "path.sh" } },
  { folder: "/etc/security", mode: "0600", renamed: { "pwquality-CIS.conf": "pwquality.conf" } },
  {
    folder: "/etc/security",
    mode: "0600",
    on: ["ubuntu", "flatcar"],
    renamed: { "faillock-CIS.conf": "faillock.conf" },
  },
  { folder: "/etc/cloud/cloud.cfg.d", mode: "0644", on: ["osguard"], files: ["azlosguard/10-users-ssh-enable.cfg"] },
  {
    folder: "/etc/extensions/lg-redirect-sysext/usr/lib/extension-release.d",
    mode: "0644",
    on: ["osguard"],
    files: ["azlosguard/extension-release.lg-redirect-sysext"],
  },
  {
    folder: "/etc/yum.repos.d",
    mode: "0644",
    on: ["osguard"],
    files: [
      "azlosguard/azurelinux-cloud-native-preview.repo",
      "azlosguard/azurelinux-cloud-native.repo",
      "azlosguard/azurelinux-ms-oss.repo",
    ],
  },
];

function toMappings(group: Group, isImageOnly: boolean): Mapping[] {
  const { folder, mode, osguardMode = mode, on = AKS_DISTROS, files = [], renamed = {} } = group;
  const names = { ...Object.fromEntries(files.map((source) => [source, posix.basename(source)])), ...renamed };
  const modeOn = (distro: AksDistro): string => (distro === "osguard" ? osguardMode : mode);
  return Object.entries(names).flatMap(([source, name]) => {
    const path = `${folder}/${name}`;
    const warning = WARNINGS.find(({ sources }) => sources.includes(source))?.text;
    return [...new Set(on.map(modeOn))].map((permissions) => ({
      source,
      path,
      permissions,
      distros: on.filter((distro) => modeOn(distro) === permissions),
      keepOnCustomImage: path === KEPT_BY_CUSTOM_IMAGES,
      literal: isImageOnly,
      requireInBase: isImageOnly,
      ...(warning && { warning }),
    }));
  });
}

export function agentBakerMap(): SourceMap {
  const units = IMAGE_UNITS.map((group) => ({ folder: UNITS, ...group }));
  return {
    watch: "parts/linux/cloud-init/artifacts",
    files: [
      ...PROVISIONING_FILES.flatMap((group) => toMappings(group, false)),
      ...[...IMAGE_SCRIPTS, ...units, ...IMAGE_SETTINGS].flatMap((group) => toMappings(group, true)),
    ],
    unsupported: UNSUPPORTED.flatMap(({ sources, text }) => sources.map((source) => ({ source, reason: text }))),
  };
}
