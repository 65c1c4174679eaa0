// The sources of AgentBaker for which replacing the node's file is wrong, or is not the whole fix.

interface Caveat {
  readonly sources: readonly string[];
  readonly text: string;
}

/** A build refuses these, because the node's file is not a plain copy of the source. */
export const UNSUPPORTED: readonly Caveat[] = [
  { sources: ["cse_cmd.sh"], text: "It is a template for the provisioning command, and no image holds it." },
  { sources: ["cse_benchmark_functions.sh"], text: "Only the image build uses it, and no image holds it." },
  {
    sources: ["rsyslog-d-60-CIS.conf"],
    text: "The image build appends a rule to its copy, and a hotfix would lose that rule.",
  },
  {
    sources: ["modprobe-CIS.conf"],
    text: "The image build and provisioning delete rules from its copy, depending on the kernel.",
  },
  {
    sources: ["containerd_exec_start.conf"],
    text: "The image build and provisioning overwrite its copy; make the fix in cse_config.sh.",
  },
  {
    sources: ["sshd_config", "sshd_config_2204_fips"],
    text: "Ubuntu images differ in which sshd_config they hold, and provisioning may edit it to turn off key logins.",
  },
  {
    sources: ["pam-d-common-auth", "pam-d-common-auth-2204"],
    text: "Ubuntu releases differ in which common-auth they hold, and a hotfix cannot tell releases apart.",
  },
  {
    sources: ["ubuntu/gb/containerd-nvidia.toml", "ubuntu/gb/nvidia-2404.list", "ubuntu/gb/nvidia.pub"],
    text: "Only NVIDIA GB images hold it, and other Ubuntu nodes can have a different file at the same path.",
  },
  {
    sources: ["ubuntu/gb/doca.list"],
    text: "The image build may replace its copy with the address of another repository.",
  },
];

/** These build, and the build and the preview show the text. */
export const WARNINGS: readonly Caveat[] = [
  {
    sources: ["block_wireserver.sh"],
    text: "Provisioning overwrites this file with a copy that is inside cse_config.sh, so make the same fix there.",
  },
  {
    sources: ["node-exporter/baseline/etc/node-exporter.d/web-config.yml"],
    text: "If node-exporter uses TLS, its startup script overwrites this file.",
  },
  {
    sources: [
      "azlosguard/azurelinux-cloud-native-preview.repo",
      "azlosguard/azurelinux-cloud-native.repo",
      "azlosguard/azurelinux-ms-oss.repo",
    ],
    text: "In a custom cloud, provisioning may delete or rewrite this file.",
  },
  { sources: ["cis.sh"], text: "Only the image build runs this script, so the fix has no effect on a node." },
  {
    sources: ["fetch_provision_config.py"],
    text: "Only AgentBaker's own custom data runs this script, so the fix has no effect with ours.",
  },
  {
    sources: ["cse_preload.sh"],
    text: "This script runs early in a boot if at all, so a new node may run it before the hotfix is applied.",
  },
  {
    sources: ["ci-syslog-watcher.sh", "disk_queue.sh", "ipv6_nftables", "ipv6_nftables.sh", "sync-container-logs.sh"],
    text: "The image starts the unit that uses this file at boot. If it has already started, the fix waits for its next start.",
  },
  {
    sources: ["localdns.sh", "node-exporter/node-exporter-startup.sh", "reconcile-private-hosts.sh"],
    text: "This script starts a service. On a node where that is already running, the fix waits until the service restarts.",
  },
  {
    sources: ["ubuntu/gb/modprobe-nvidia-parameters.conf", "ubuntu/gb/nvidia-peermem.conf"],
    text: "Only NVIDIA GB images hold this file. On other Ubuntu nodes, the hotfix would replace any file of the same name.",
  },
  {
    sources: [
      "aks-rsyslog",
      "containerd.service",
      "etc-issue",
      "etc-issue.net",
      "faillock-CIS.conf",
      "mariner/pam-d-system-auth",
      "mariner/pam-d-system-password",
      "pam-d-common-account",
      "pam-d-common-password",
      "pam-d-su",
      "pwquality-CIS.conf",
    ],
    text: "The distro's packages may also write this file, before or after the hotfix. With delivery: delta, a new node checks it first.",
  },
];
