// The aks provisioner: the config of aks-node-controller.
import { usesIgnition } from "../../basics/distros";
import { DROP_IN_NAME, NODE_PATHS, UNITS } from "../../basics/node-paths";
import { textFile } from "../../plan/plan";
import type { Contract } from "../../spec/contract";
import { FROM_POOL } from "../../basics/marks";
import type { AksProvisioner } from "../../spec/provisioners";
import { problemIf } from "../../basics/problems";
import { findOverlaps, requireFullVersion } from "../../spec/rules";
import type { Spec } from "../../spec/schema";
import { fieldAt, mergeDeep } from "../../basics/tree";
import { aksDefaults, DEFAULT_MAX_PODS } from "./aks-defaults";
import { checkControllerFields, findIdleOptions, findOverwritten } from "./aks-checks";
import { toBase64, toJson, toLines } from "../../basics/formats";
import type { Sources } from "../sources";
import { findOverridden, kubeletFlags, usersKubeletConfig } from "./kubelet";
import { filesFrom } from "../contributor";
import type { Contribution } from "../contributor";

/** The fields that the controller requires, and that a `NodePool` can supply. */
export const POOL_FACTS = ["subscriptionId", "resourceGroup", "location", "vnetName", "vmSize"] as const;

/** What the image's provisioning scripts expect of kubelet. */
const AKS_FLAGS: Readonly<Record<string, string>> = {
  "cloud-provider": "external",
  "cluster-dns": "10.0.0.10",
  "eviction-hard": "memory.available<750Mi,nodefs.available<10%,nodefs.inodesFree<5%",
  "max-pods": String(DEFAULT_MAX_PODS),
  "pod-manifest-path": "/etc/kubernetes/manifests",
  "protect-kernel-defaults": "true",
  "resolv-conf": "/run/systemd/resolve/resolv.conf",
  "tls-cert-file": "/etc/kubernetes/certs/kubeletserver.crt",
  "tls-private-key-file": "/etc/kubernetes/certs/kubeletserver.key",
};

/** The flags that the image's own kubelet.service and its drop-ins set. */
const IMAGE_FLAGS = [
  "cgroup-driver",
  "container-runtime-endpoint",
  "enable-server",
  "runtime-request-timeout",
  "v",
  "volume-plugin-dir",
];

function controllerConfig(contract: Contract, aks: AksProvisioner, usersConfig: unknown): unknown {
  const { proxy, gpu, customCaCerts } = aks;
  const fact = (field: (typeof POOL_FACTS)[number]): string => aks[field] ?? FROM_POOL;
  return {
    version: "v1",
    api_server_config: { api_server_name: contract.apiServer.replace("https://", "") },
    kubernetes_ca_cert: toBase64(contract.caCert),
    kubernetes_version: contract.kubernetesVersion,
    bootstrapping_config: { tls_bootstrapping_token: contract.bootstrapToken },
    kubelet_config: {
      kubelet_flags: kubeletFlags(contract, usersConfig, AKS_FLAGS),
      kubelet_node_labels: contract.labels,
    },
    vm_size: fact("vmSize"),
    linux_admin_username: aks.adminUsername,
    auth_config: {
      subscription_id: fact("subscriptionId"),
      tenant_id: aks.tenantId,
      assigned_identity_id: aks.identityClientId,
    },
    cluster_config: {
      resource_group: fact("resourceGroup"),
      location: fact("location"),
      cluster_network_config: {
        vnet_name: fact("vnetName"),
        vnet_resource_group: aks.vnetResourceGroup,
        subnet: aks.subnetName,
        security_group_name: aks.securityGroup,
        route_table: aks.routeTable,
      },
    },
    network_config: {
      network_plugin: `NETWORK_PLUGIN_${aks.networkPlugin.toUpperCase()}`,
      vnet_cni_plugins_url: aks.vnetCniPluginsUrl,
    },
    http_proxy_config: proxy && {
      http_proxy: proxy.httpProxy,
      https_proxy: proxy.httpsProxy,
      no_proxy_entries: proxy.noProxy.length > 0 ? proxy.noProxy : undefined,
      proxy_trusted_ca: proxy.trustedCa && toBase64(proxy.trustedCa),
    },
    custom_ca_certs: customCaCerts.length > 0 ? customCaCerts.map(toBase64) : undefined,
    gpu_config: gpu && {
      // The scripts install the driver on any GPU node, whatever `config_gpu_driver` says.
      enable_nvidia: gpu.installDriver,
      config_gpu_driver: gpu.installDriver,
      gpu_device_plugin: gpu.devicePlugin,
      gpu_instance_profile: gpu.instanceProfile,
    },
  };
}

/** Older images enable the unit, which would run the controller whenever it finds a config. */
const ONLY_UNTIL_COMPLETE = toLines("[Unit]", `ConditionPathExists=!${NODE_PATHS.provisionComplete}`);

export function contributeAks(contract: Contract, aks: AksProvisioner, spec: Spec, sources: Sources): Contribution {
  const { distro, files } = spec;
  const usersConfig = usersKubeletConfig(contract, spec, sources);
  const defaults = mergeDeep(aksDefaults(contract, aks, distro, usersConfig), aks.extraConfig);
  const config = controllerConfig(contract, aks, usersConfig);
  const fields = checkControllerFields(aks.extraConfig);
  return {
    files: filesFrom("contract", [
      textFile(NODE_PATHS.controllerConfig, "0600", toJson(mergeDeep(defaults, config))),
      textFile(`${NODE_PATHS.units}/${UNITS.controller}.d/${DROP_IN_NAME}`, "0644", ONLY_UNTIL_COMPLETE),
    ]),
    // Under Ignition we run before the network is up, so the unit, which waits for it, does the launch.
    controller: { unit: UNITS.controller, viaLauncher: !usesIgnition(distro) },
    problems: [
      ...problemIf(
        distro === "other",
        ["provisioner", "kind"],
        "the aks provisioner needs an AKS image; with distro: other, use kind: custom",
      ),
      ...problemIf(
        /:\d+$/.test(contract.apiServer),
        ["contract", "apiServer"],
        "must be on port 443 with the aks provisioner, since the controller ignores any other",
      ),
      ...requireFullVersion(contract, "aks"),
      ...findOverlaps(config, aks.extraConfig),
      ...fields.problems,
      ...findOverridden(
        contract,
        IMAGE_FLAGS,
        (flag) => `cannot reach kubelet on an AKS image, whose unit sets the flag ${flag}; use contract.kubeletFlags`,
      ),
      ...problemIf(
        contract.kubeletConfig && fieldAt(aks.extraConfig, "kubelet_config", "enable_kubelet_config_file"),
        ["provisioner", "extraConfig", "kubelet_config", "enable_kubelet_config_file"],
        "makes a config file that kubeletConfig would take the place of; keep one",
      ),
    ],
    warnings: [...fields.warnings, ...findIdleOptions(aks, distro), ...findOverwritten(files)],
  };
}
