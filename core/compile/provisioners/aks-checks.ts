// Finds the settings that would have no effect on a stock AKS image.
import type { Distro } from "../../basics/distros";
import { NODE_PATHS } from "../../basics/node-paths";
import { warning, warningIf } from "../../basics/notices";
import type { Findings, Notice } from "../../basics/notices";
import type { FieldPath, Problem } from "../../basics/problems";
import { isRecord } from "../../basics/tree";
import { nearestName } from "../../input/validate";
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

const PLAIN_FIELDS = `azure_private_registry_server bootstrap_profile_container_registry_server cse_timeout
  custom_ca_certs disable_custom_data disable_pubkey_auth enable_artifact_streaming enable_hosts_config_agent
  enable_ssh enable_unattended_upgrade enabled_features ipv6_dual_stack_enabled is_kata is_vhd kube_proxy_url
  kubernetes_ca_cert kubernetes_version linux_admin_username message_of_the_day needs_cgroupv2 outbound_command
  pre_provision_only private_egress_proxy_address provision_output version vm_size workload_runtime`;

const GROUPS: Readonly<Record<string, string>> = {
  api_server_config: `api_server_name api_server_public_key`,
  auth_config: `assigned_identity_id service_principal_id service_principal_secret subscription_id tenant_id
    use_managed_identity_extension`,
  bootstrapping_config: `bootstrapping_auth_method cluster_join_method secure_tls_bootstrapping_aad_resource
    secure_tls_bootstrapping_custom_client_download_url secure_tls_bootstrapping_get_access_token_timeout
    secure_tls_bootstrapping_get_attested_data_timeout secure_tls_bootstrapping_get_credential_timeout
    secure_tls_bootstrapping_get_instance_data_timeout secure_tls_bootstrapping_get_nonce_timeout
    secure_tls_bootstrapping_user_assigned_identity_id secure_tls_bootstrapping_validate_kubeconfig_timeout
    tls_bootstrapping_token`,
  cluster_config: `cloud_provider_config cluster_network_config load_balancer_config location primary_availability_set
    primary_scale_set resource_group use_instance_metadata vm_type`,
  containerd_config: `containerd_download_url_base containerd_package_url containerd_version`,
  custom_cloud_config: `container_registry_dns_suffix custom_cloud_env_name custom_env_json_content repo_depot_endpoint`,
  custom_linux_os_config: `enable_swap_config swap_file_size sysctl_config transparent_defrag transparent_hugepage_support ulimit_config`,
  custom_search_domain_config: `domain_name realm_password realm_user`,
  gpu_config: `config_gpu_driver enable_amd_gpu enable_managed_gpu enable_managed_gpu_dra enable_nvidia gpu_device_plugin
    gpu_instance_profile managed_gpu_experience_afec_enabled mig_profile_layout mig_strategy`,
  http_proxy_config: `http_proxy https_proxy no_proxy_entries proxy_trusted_ca`,
  imds_restriction_config: `enable_imds_restriction insert_imds_restriction_rule_to_mangle_table`,
  kube_binary_config: `custom_kube_binary_url kube_binary_url linux_credential_provider_url pod_infra_container_image_url
    private_kube_binary_url`,
  kubelet_config: `container_data_dir enable_kubelet_config_file kubelet_client_cert_content kubelet_client_key
    kubelet_config_file_config kubelet_disk_type kubelet_flags kubelet_node_labels`,
  local_dns_profile: `cpu_limit_in_milli_cores critical_fqdns enable_hosts_plugin enable_local_dns
    hosts_plugin_refresh_interval_in_seconds kube_dns_overrides memory_limit_in_mb vnet_dns_overrides`,
  network_config: `cni_plugins_url network_plugin network_policy standard_secondary_nic_count vnet_cni_plugins_url`,
  runc_config: `runc_package_url runc_version`,
  service_account_image_pull_profile: `default_client_id default_tenant_id enabled local_authority_sni`,
};

/** The controller drops a field that it does not know without a word, so names are held to its v1 schema, two levels deep. */
export function checkControllerFields(extra: Readonly<Record<string, unknown>>): Findings {
  const problems: Problem[] = [];
  const warnings: Notice[] = [];
  const checkNames = (names: readonly string[], known: readonly string[], parent: FieldPath): void => {
    for (const name of names.filter((candidate) => !known.includes(candidate))) {
      const path = [...parent, name];
      const near = nearestName(name, known);
      const nearest = near ? `the nearest known field is "${near}"` : "check the name against the controller's schema";
      // Only a warning, because a newer image may know more fields.
      if (/^[a-z0-9_]+$/.test(name))
        warnings.push(warning("unknown-name", path, `may be dropped by the controller; ${nearest}`));
      else problems.push({ path, message: `must be in snake_case; ${nearest}` });
    }
  };
  const top = ["provisioner", "extraConfig"];
  checkNames(Object.keys(extra), [...PLAIN_FIELDS.split(/\s+/), ...Object.keys(GROUPS)], top);
  for (const [group, fields] of Object.entries(GROUPS)) {
    const value = extra[group];
    if (isRecord(value)) checkNames(Object.keys(value), fields.split(/\s+/), [...top, group]);
  }
  return { problems, warnings };
}
