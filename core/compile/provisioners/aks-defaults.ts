// What AKS's provisioning scripts need and the controller does not supply. `extraConfig` may override any of it.
import { clusterLabel } from "../../basics/aks-labels";
import type { Distro } from "../../basics/distros";
import type { Contract } from "../../spec/contract";
import { minorOf } from "../../spec/kubelet-releases";
import { derive, FROM_POOL } from "../../basics/marks";
import type { AksProvisioner } from "../../spec/provisioners";
import { fieldAt } from "../../basics/tree";
import { canRunDevicePlugin } from "./aks-checks";
import { asArguments, defaultsLeft, isSetIn } from "./kubelet";

export const DEFAULT_MAX_PODS: number = 110;

/** Stock images cache this one. Without any, containerd 1.7 starts no pod. */
const PAUSE_IMAGE = "mcr.microsoft.com/oss/v2/kubernetes/pause:3.6";
const PACKAGES = "https://packages.aks.azure.com";
/** Stock images cache this release. */
const AZURE_CNI = "v1.6.21";

/** The releases of the ACR credential provider, by Kubernetes minor. From 1.33 the scripts install a package. */
const CREDENTIAL_PROVIDERS: Readonly<Record<number, string>> = {
  29: "v1.29.15",
  30: "v1.30.12",
  31: "v1.31.6",
  32: "v1.32.5",
};
const FIRST_WITH_CREDENTIAL_PROVIDER = 29;
const FIRST_WITH_KUBELET_PACKAGE = 34;

/** A size's name is its family, its vCPUs, and letters for its features. `p` is an Arm processor. */
const VM_SIZE = /^[a-z]+_[a-z]+(\d+)(?:-\d+)?([a-z]*)/i;
/** The least that AKS runs on. */
const FEWEST_CPUS = 2;

function architectureOf(vmSize: string): string {
  return derive([vmSize], () => (/p/i.test(VM_SIZE.exec(vmSize)?.[2] ?? "") ? "arm64" : "amd64"));
}

/**
 * AKS's own reservation: CPU by the number of cores, and 20 MiB for each pod plus 50, up to a quarter
 * of the memory. A size's name does not tell its memory, so that is taken to be 2 GiB for each vCPU.
 */
function kubeReserved(vmSize: string, maxPods: string): string {
  const cpus = Math.max(Number(VM_SIZE.exec(vmSize)?.[1] ?? 0), FEWEST_CPUS);
  const millicores = 100 + 20 * (Math.min(cpus, 4) - 2) + 10 * Math.max(cpus - 4, 0);
  const mebibytes = Math.min(20 * (Number(maxPods) || DEFAULT_MAX_PODS) + 50, 512 * cpus);
  return `cpu=${millicores}m,memory=${mebibytes}Mi`;
}

function defaultFlags(
  { kubernetesVersion, kubeletFlags }: Contract,
  aks: AksProvisioner,
  usersConfig: unknown,
): Record<string, string> {
  // A flag would beat the config file, and `reserved-memory` must add up to exactly what is reserved.
  const isReservedByUser =
    "reserved-memory" in kubeletFlags ||
    isSetIn(usersConfig, "reserved-memory") ||
    fieldAt(aks.extraConfig, "kubelet_config", "kubelet_config_file_config", "kube_reserved") !== undefined;
  const vmSize = aks.vmSize ?? FROM_POOL;
  const maxPods = kubeletFlags["max-pods"] ?? String(fieldAt(usersConfig, "maxPods"));
  const reserved = derive([vmSize, maxPods], () => kubeReserved(vmSize, maxPods));
  return {
    ...(isReservedByUser ? {} : { "kube-reserved": reserved }),
    ...((minorOf(kubernetesVersion) ?? Infinity) < FIRST_WITH_CREDENTIAL_PROVIDER
      ? { "azure-container-registry-config": "/etc/kubernetes/azure.json" }
      : {
          // The scripts install the provider only when both of these are there.
          "image-credential-provider-bin-dir": "/var/lib/kubelet/credential-provider",
          "image-credential-provider-config": "/var/lib/kubelet/credential-provider-config.yaml",
        }),
  };
}

function downloads(version: string, arch: string): Record<string, string | undefined> {
  const minor = minorOf(version);
  if (minor === undefined) return { kube_binary_url: version, linux_credential_provider_url: version };
  const provider = CREDENTIAL_PROVIDERS[minor];
  return {
    // Without it, a patch that the image does not cache gets no kubelet at all.
    kube_binary_url:
      minor < FIRST_WITH_KUBELET_PACKAGE
        ? `${PACKAGES}/kubernetes/v${version}/binaries/kubernetes-node-linux-${arch}.tar.gz`
        : undefined,
    linux_credential_provider_url:
      provider &&
      `${PACKAGES}/cloud-provider-azure/${provider}/binaries/azure-acr-credential-provider-linux-${arch}-${provider}.tar.gz`,
  };
}

export function aksDefaults(contract: Contract, aks: AksProvisioner, distro: Distro, usersConfig: unknown): unknown {
  const arch = architectureOf(aks.vmSize ?? FROM_POOL);
  const azureCni = `${PACKAGES}/azure-cni/${AZURE_CNI}/binaries/azure-vnet-cni-linux-${arch}-${AZURE_CNI}.tgz`;
  return {
    is_vhd: true,
    disable_custom_data: true,
    needs_cgroupv2: true,
    linux_admin_username: "azureuser",
    auth_config: { service_principal_id: "msi", use_managed_identity_extension: true },
    cluster_config: {
      vm_type: "VM_TYPE_VMSS",
      use_instance_metadata: true,
      load_balancer_config: { load_balancer_sku: "LOAD_BALANCER_SKU_STANDARD" },
    },
    kube_binary_config: {
      pod_infra_container_image_url: PAUSE_IMAGE,
      ...downloads(contract.kubernetesVersion ?? "", arch),
    },
    kubelet_config: {
      kubelet_flags: asArguments(defaultsLeft(contract, usersConfig, defaultFlags(contract, aks, usersConfig))),
      kubelet_node_labels: clusterLabel(aks.resourceGroup ?? FROM_POOL),
    },
    network_config: aks.networkPlugin === "azure" ? { vnet_cni_plugins_url: azureCni } : undefined,
    // No script of a current image reads `gpu_device_plugin`.
    gpu_config: aks.gpu?.devicePlugin && canRunDevicePlugin(distro) ? { enable_managed_gpu: true } : undefined,
  };
}
