// The flags that each release of kubelet takes, hidden ones too. A lab test holds these lists to the real binaries.

/** The minor releases whose flags are known in full. */
export const KNOWN_RELEASES: readonly number[] = [29, 30, 31, 32, 33, 34];

const MAY_BE_EMPTY = `
  address allowed-unsafe-sysctls authorization-mode azure-container-registry-config boot-id-file bootstrap-kubeconfig
  cert-dir cgroup-driver cgroup-root client-ca-file cloud-config cloud-provider cluster-dns cluster-domain config
  config-dir container-hints container-log-max-size container-runtime-endpoint containerd containerd-namespace
  cpu-manager-policy enforce-node-allocatable event-storage-age-limit event-storage-event-limit eviction-hard
  eviction-minimum-reclaim eviction-soft eviction-soft-grace-period experimental-mounter-path feature-gates
  hairpin-mode healthz-bind-address hostname-override image-credential-provider-bin-dir
  image-credential-provider-config image-service-endpoint kube-api-content-type kube-reserved kube-reserved-cgroup
  kubeconfig kubelet-cgroups lock-file logging-format machine-id-file manifest-url manifest-url-header
  memory-manager-policy node-ip node-labels pod-cidr pod-infra-container-image pod-manifest-path provider-id
  qos-reserved register-with-taints reserved-cpus reserved-memory resolv-conf root-dir runtime-cgroups
  storage-driver-db storage-driver-host storage-driver-password storage-driver-table storage-driver-user
  system-cgroups system-reserved system-reserved-cgroup tls-cert-file tls-cipher-suites tls-min-version
  tls-private-key-file topology-manager-policy topology-manager-policy-options topology-manager-scope vmodule
  volume-plugin-dir`;

const NEED_A_VALUE = `
  anonymous-auth application-metrics-count-limit authentication-token-webhook authentication-token-webhook-cache-ttl
  authorization-webhook-cache-authorized-ttl authorization-webhook-cache-unauthorized-ttl cgroups-per-qos
  container-log-max-files contention-profiling cpu-cfs-quota cpu-cfs-quota-period cpu-manager-policy-options
  cpu-manager-reconcile-period enable-controller-attach-detach enable-debugging-handlers enable-load-reader
  enable-server event-burst event-qps eviction-max-pod-grace-period eviction-pressure-transition-period
  exit-on-lock-contention experimental-allocatable-ignore-eviction fail-cgroupv1 fail-swap-on file-check-frequency
  global-housekeeping-interval healthz-port help housekeeping-interval http-check-frequency image-gc-high-threshold
  image-gc-low-threshold iptables-drop-bit iptables-masquerade-bit keep-terminated-pod-volumes
  kernel-memcg-notification kube-api-burst kube-api-qps local-storage-capacity-isolation log-cadvisor-usage
  log-flush-frequency log-json-info-buffer-size log-json-split-stream log-text-info-buffer-size log-text-split-stream
  make-iptables-util-chains max-open-files max-pods maximum-dead-containers maximum-dead-containers-per-container
  minimum-container-ttl-duration minimum-image-ttl-duration node-status-max-images node-status-update-frequency
  oom-score-adj pod-max-pids pods-per-core port protect-kernel-defaults read-only-port register-node
  register-schedulable registry-burst registry-qps rotate-certificates rotate-server-certificates runonce
  runtime-request-timeout seccomp-default serialize-image-pulls storage-driver-buffer-duration storage-driver-secure
  streaming-connection-idle-timeout sync-frequency v version volume-stats-agg-period`;

/** The first minor release that takes the flag. */
const ADDED: ReadonlyMap<string, number> = new Map([
  ["log-text-info-buffer-size", 30],
  ["log-text-split-stream", 30],
  ["fail-cgroupv1", 31],
]);

/** The first minor release that exits on the flag. */
export const REMOVED: ReadonlyMap<string, number> = new Map([
  ["cni-bin-dir", 24],
  ["cni-conf-dir", 24],
  ["dynamic-config-dir", 24],
  ["network-plugin", 24],
  ["non-masquerade-cidr", 24],
  ["container-runtime", 27],
  ["azure-container-registry-config", 30],
  ["iptables-drop-bit", 31],
  ["iptables-masquerade-bit", 31],
  ["keep-terminated-pod-volumes", 31],
  ["cloud-config", 34],
  ["register-schedulable", 34],
  ["pod-infra-container-image", 35],
]);

function words(text: string): string[] {
  return text.trim().split(/\s+/);
}

/** For a release that is not known in full, this is the best guess. */
export function flagsOf(minor: number): string[] {
  return words(MAY_BE_EMPTY + NEED_A_VALUE).filter(
    (flag) => minor >= (ADDED.get(flag) ?? 0) && minor < (REMOVED.get(flag) ?? Infinity),
  );
}

/** Whether kubelet exits on `--flag=`. */
export function needsValue(flag: string): boolean {
  return words(NEED_A_VALUE).includes(flag);
}

/** The 34 of `1.34.3`. A version that is absent, secret or not known yet has none. */
export function minorOf(version: string | undefined): number | undefined {
  const minor = /^1\.(\d+)/.exec(version ?? "")?.[1];
  return minor === undefined ? undefined : Number(minor);
}
