// The fields of KubeletConfiguration (kubelet.config.k8s.io/v1beta1) in Kubernetes 1.29 to 1.34, with their types.
// A lab test holds this list to the real kubelets.

/** A name with dots is a field inside another. What lies inside an item of a `list`, or a `map`, is not checked. */
const BY_TYPE = {
  switch: `authentication.anonymous.enabled authentication.webhook.enabled cgroupsPerQOS cpuCFSQuota
    enableContentionProfiling enableControllerAttachDetach enableDebugFlagsHandler enableDebuggingHandlers
    enableProfilingHandler enableServer enableSystemLogHandler enableSystemLogQuery failCgroupV1 failSwapOn
    kernelMemcgNotification localStorageCapacityIsolation makeIPTablesUtilChains mergeDefaultEvictionSettings
    protectKernelDefaults registerNode rotateCertificates runOnce seccompDefault serializeImagePulls
    serverTLSBootstrap singleProcessOOMKill`,
  text: `address authentication.x509.clientCAFile authorization.mode cgroupDriver cgroupRoot clusterDomain
    configMapAndSecretChangeDetectionStrategy containerLogMaxSize containerRuntimeEndpoint contentType
    cpuManagerPolicy hairpinMode healthzBindAddress imagePullCredentialsVerificationPolicy imageServiceEndpoint
    kubeletCgroups kubeReservedCgroup logging.format memoryManagerPolicy memorySwap.swapBehavior podCIDR podLogsDir
    providerID reservedSystemCPUs resolvConf showHiddenMetricsForVersion staticPodPath staticPodURL systemCgroups
    systemReservedCgroup tlsCertFile tlsMinVersion tlsPrivateKeyFile topologyManagerPolicy topologyManagerScope
    tracing.endpoint volumePluginDir`,
  duration: `authentication.webhook.cacheTTL authorization.webhook.cacheAuthorizedTTL
    authorization.webhook.cacheUnauthorizedTTL containerLogMonitorInterval cpuCFSQuotaPeriod
    cpuManagerReconcilePeriod crashLoopBackOff.maxContainerRestartPeriod evictionPressureTransitionPeriod
    fileCheckFrequency httpCheckFrequency imageMaximumGCAge imageMinimumGCAge logging.flushFrequency
    nodeStatusReportFrequency nodeStatusUpdateFrequency runtimeRequestTimeout shutdownGracePeriod
    shutdownGracePeriodCriticalPods streamingConnectionIdleTimeout syncFrequency volumeStatsAggPeriod`,
  integer: `containerLogMaxFiles containerLogMaxWorkers eventBurst eventRecordQPS evictionMaxPodGracePeriod
    healthzPort imageGCHighThresholdPercent imageGCLowThresholdPercent iptablesDropBit iptablesMasqueradeBit
    kubeAPIBurst kubeAPIQPS logging.verbosity maxOpenFiles maxParallelImagePulls maxPods nodeLeaseDurationSeconds
    nodeStatusMaxImages oomScoreAdj podPidsLimit podsPerCore port readOnlyPort registryBurst registryPullQPS
    tracing.samplingRatePerMillion userNamespaces.idsPerPod`,
  number: `memoryThrottlingFactor`,
  texts: `allowedUnsafeSysctls clusterDNS enforceNodeAllocatable preloadedImagesVerificationAllowlist tlsCipherSuites`,
  textMap: `cpuManagerPolicyOptions evictionHard evictionMinimumReclaim evictionSoft evictionSoftGracePeriod
    kubeReserved qosReserved systemReserved topologyManagerPolicyOptions`,
  switchMap: `featureGates`,
  list: `logging.vmodule registerWithTaints reservedMemory shutdownGracePeriodByPodPriority`,
  map: `logging.options staticPodURLHeader`,
} as const;

export type KubeletFieldType = keyof typeof BY_TYPE;

const TYPES = Object.keys(BY_TYPE).filter((name): name is KubeletFieldType => name in BY_TYPE);

export const KUBELET_FIELDS: ReadonlyMap<string, KubeletFieldType> = new Map(
  TYPES.flatMap((type) => BY_TYPE[type].split(/\s+/).map((name) => [name, type] as const)),
);

/** The first minor release that reads the field. */
export const FIELD_ADDED: ReadonlyMap<string, number> = new Map([
  ["containerLogMaxWorkers", 30],
  ["containerLogMonitorInterval", 30],
  ["podLogsDir", 30],
  ["failCgroupV1", 31],
  ["crashLoopBackOff", 32],
  ["singleProcessOOMKill", 32],
  ["imagePullCredentialsVerificationPolicy", 33],
  ["mergeDefaultEvictionSettings", 33],
  ["preloadedImagesVerificationAllowlist", 33],
  ["userNamespaces", 33],
]);

/** The flags whose names are not just their fields' with dashes. */
const FIELD_OF_FLAG: ReadonlyMap<string, string> = new Map([
  ["anonymous-auth", "authentication.anonymous.enabled"],
  ["authentication-token-webhook", "authentication.webhook.enabled"],
  ["authentication-token-webhook-cache-ttl", "authentication.webhook.cacheTTL"],
  ["client-ca-file", "authentication.x509.clientCAFile"],
  ["contention-profiling", "enableContentionProfiling"],
  ["event-qps", "eventRecordQPS"],
  ["image-gc-high-threshold", "imageGCHighThresholdPercent"],
  ["image-gc-low-threshold", "imageGCLowThresholdPercent"],
  ["kube-api-content-type", "contentType"],
  ["log-flush-frequency", "logging.flushFrequency"],
  ["manifest-url", "staticPodURL"],
  ["manifest-url-header", "staticPodURLHeader"],
  ["minimum-image-ttl-duration", "imageMinimumGCAge"],
  ["pod-manifest-path", "staticPodPath"],
  ["pod-max-pids", "podPidsLimit"],
  ["registry-qps", "registryPullQPS"],
  ["reserved-cpus", "reservedSystemCPUs"],
  ["rotate-server-certificates", "serverTLSBootstrap"],
  ["v", "logging.verbosity"],
  ["vmodule", "logging.vmodule"],
]);

/** The field that a flag overrides, as its path. kubelet merges feature gates, so that flag overrides none. */
export function fieldOfFlag(flag: string): string[] | undefined {
  const isSame = (field: string): boolean => field.toLowerCase().replaceAll(".", "") === flag.replaceAll("-", "");
  if (flag === "feature-gates") return undefined;
  return (FIELD_OF_FLAG.get(flag) ?? [...KUBELET_FIELDS.keys()].find(isSame))?.split(".");
}
