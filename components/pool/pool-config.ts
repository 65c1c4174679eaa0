// A NodeConfig in a pool: the layers that the pool and its cluster put beneath it, and what the pool must know of it.
import type * as pulumi from "@pulumi/pulumi";
import { AKS_LABELS, isAksServer } from "../../core/basics/aks-labels";
import type { Distro } from "../../core/basics/distros";
import { isMarked, UNKNOWN } from "../../core/basics/marks";
import { refuse } from "../../core/basics/problems";
import { fieldAt, isRecord, mergeDeep } from "../../core/basics/tree";
import { DEFAULT_MAX_PODS } from "../../core/compile/provisioners/aks-defaults";
import type { AksProvisioner } from "../../core/spec/provisioners";
import type { Spec } from "../../core/spec/schema";
import { compileConfig } from "../config/node-config";
import type { CompiledConfig, NodeConfig } from "../config/node-config";
import { explained } from "../errors";
import { resolveInputs, setBy } from "../inputs";
import type { Resolved } from "../inputs";
import { parseSubnetId } from "./azure";
import type { Subnet } from "./azure";

interface PoolFacts {
  readonly vmSize: pulumi.Input<string>;
  readonly location: pulumi.Input<string> | undefined;
  readonly resourceGroup: pulumi.Input<string>;
  readonly adminUsername: pulumi.Input<string>;
  readonly subnetId: pulumi.Input<string>;
}

const UNKNOWN_SUBNET: Record<keyof Subnet, typeof UNKNOWN> = {
  subscriptionId: UNKNOWN,
  vnetResourceGroup: UNKNOWN,
  vnetName: UNKNOWN,
  subnetName: UNKNOWN,
};

/** What an `aks` provisioner leaves to its pool. */
function provisionerLayer({ vmSize }: AksProvisioner, pool: unknown): unknown {
  const size = fieldAt(pool, "facts", "vmSize");
  if (vmSize !== undefined && !isMarked(vmSize) && size !== UNKNOWN && vmSize !== size) {
    refuse("differs from the pool's; leave it out of the config", ["provisioner", "vmSize"]);
  }
  const subnetId = fieldAt(pool, "subnetId");
  const subnet = subnetId === UNKNOWN ? UNKNOWN_SUBNET : parseSubnetId(String(subnetId));
  return { provisioner: mergeDeep(subnet, fieldAt(pool, "facts")) };
}

/** If the layer is not known yet, it sets nothing, and the custom data stays unknown. */
function layersBeneath(label: string, aks: AksProvisioner | undefined, pool: Resolved): Resolved[] {
  return [aks ? provisionerLayer(aks, pool.value) : {}, fieldAt(pool.value, "clusterLayer")].map((value) =>
    setBy(label, { value: isRecord(value) ? value : {}, secretPaths: [], known: pool.known }),
  );
}

export function withPool(
  label: string,
  config: NodeConfig,
  clusterLayer: pulumi.Output<unknown> | undefined,
  { subnetId, ...facts }: PoolFacts,
): Promise<CompiledConfig> {
  return Promise.all([config.layers, config.compiled]).then(([layers, compiled]) => {
    const provisioner = compiled.compilation?.actual.spec.provisioner;
    const aks = provisioner?.kind === "aks" ? provisioner : undefined;
    if (!compiled.compilation || (!aks && !clusterLayer)) return compiled;
    return resolveInputs({ subnetId, facts, clusterLayer }).then((pool) =>
      explained(label, () => compileConfig([...layersBeneath(label, aks, pool), ...layers], config.sources)),
    );
  });
}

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
