// What a pool must know of its config, apart from the custom data.
import { AKS_LABELS, isAksServer } from "../../core/basics/aks-labels";
import type { Distro } from "../../core/basics/distros";
import { DEFAULT_MAX_PODS } from "../../core/compile/provisioners/aks-defaults";
import type { Spec } from "../../core/spec/schema";

const HEALTHZ_PORT = 10_248;

export interface Traits {
  readonly distro: Distro;
  /** A config with no contract has no provisioner. */
  readonly provisioner: "custom" | "aks" | "flex" | undefined;
  readonly expectsStockImage: boolean;
  readonly usesAzureCni: boolean;
  readonly usesProxy: boolean;
  readonly maxPods: number;
  /** kubelet's health port, which is 0 when it is turned off. */
  readonly healthPort: number;
  /** Whether the config says anything of `cloud-provider`, if only to take it out. */
  readonly namesCloudProvider: boolean;
  readonly getsProviderId: boolean;
  /** Whether the config is plainly for an AKS cluster, and lacks that cluster's label. */
  readonly lacksAksLabel: boolean;
  /** Whether the config tells the cloud provider to leave its nodes alone. */
  readonly isUnmanaged: boolean;
}

/** A secret or unknown value cannot be read as a number, so the default is used. */
function numberOr(value: unknown, fallback: number): number {
  return /^\d+$/.test(String(value)) ? Number(value) : fallback;
}

export function traitsOf({ distro, contract, provisioner, customImage }: Spec): Traits {
  const { kubeletFlags: flags = {}, labels = {}, omittedKubeletFlags: omitted = [], apiServer = "" } = contract ?? {};
  const config = contract?.kubeletConfig ?? {};
  const kind = contract && (provisioner?.kind ?? "custom");
  const aks = provisioner?.kind === "aks" ? provisioner : undefined;
  const cloudProvider = omitted.includes("cloud-provider") ? "" : (flags["cloud-provider"] ?? (aks && "external"));
  const isForAks = aks !== undefined || isAksServer(apiServer);
  return {
    distro,
    provisioner: kind,
    expectsStockImage: aks !== undefined && !customImage,
    usesAzureCni: aks?.networkPlugin === "azure",
    usesProxy: aks?.proxy !== undefined,
    maxPods: numberOr(flags["max-pods"] ?? config.maxPods, DEFAULT_MAX_PODS),
    healthPort: numberOr(flags["healthz-port"] ?? config.healthzPort, HEALTHZ_PORT),
    namesCloudProvider: "cloud-provider" in flags || omitted.includes("cloud-provider"),
    getsProviderId: Boolean(cloudProvider) || "provider-id" in flags || "providerID" in config,
    lacksAksLabel: isForAks && kind !== "flex" && !(AKS_LABELS.cluster in labels),
    // The flex agent sets that label itself.
    isUnmanaged: kind === "flex" || labels[AKS_LABELS.managed]?.toLowerCase() === "false",
  };
}
