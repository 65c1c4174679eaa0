// The instances' network interfaces: addresses for pods, and the load balancer pools that they are in.
import type { compute as inputs } from "@pulumi/azure-native/types/input";
import type { Unwrap } from "@pulumi/pulumi";
import { sha256 } from "../../core/basics/bytes";
import { refuse } from "../../core/basics/problems";
import type { LiveScaleSet } from "./azure";
import { isSameName } from "./azure";

export type NetworkInterface = Unwrap<inputs.VirtualMachineScaleSetNetworkConfigurationArgs>;
type IpConfiguration = NetworkInterface["ipConfigurations"][number];

/** Remembers the pools that the program asked for, to tell one that it has dropped from one that was added in Azure. */
const POOLS_TAG = "aks-bootstrap-backend-pools";
const MAX_IP_CONFIGURATIONS = 256;

interface NetworkOptions {
  readonly subnetId: string;
  readonly acceleratedNetworking?: boolean;
  readonly backendPoolIds?: readonly string[];
  readonly podAddresses: number;
}

export function primaryInterface(options: NetworkOptions): NetworkInterface {
  const { subnetId, acceleratedNetworking, backendPoolIds, podAddresses } = options;
  if (podAddresses >= MAX_IP_CONFIGURATIONS) {
    refuse(
      `must be below ${MAX_IP_CONFIGURATIONS} with Azure CNI, since each pod takes an address on one network interface`,
      ["contract", "kubeletFlags", "max-pods"],
    );
  }
  const subnet = { id: subnetId };
  const pools = backendPoolIds?.map((id) => ({ id }));
  return {
    name: "primary",
    primary: true,
    // Pods' packets leave with their own addresses.
    enableIPForwarding: true,
    enableAcceleratedNetworking: acceleratedNetworking,
    ipConfigurations: [
      { name: "primary", primary: true, subnet, loadBalancerBackendAddressPools: pools },
      ...Array.from({ length: podAddresses }, (_, index) => ({ name: `pod-${index + 1}`, subnet })),
    ],
  };
}

function poolsOf(address: Pick<IpConfiguration, "loadBalancerBackendAddressPools"> | undefined): string[] {
  return (address?.loadBalancerBackendAddressPools ?? []).flatMap(({ id }) => id ?? []);
}

function addPools(
  interfaces: readonly NetworkInterface[],
  poolsFor: (nic: NetworkInterface, address: IpConfiguration) => readonly string[],
): NetworkInterface[] {
  return interfaces.map((nic) => ({
    ...nic,
    ipConfigurations: nic.ipConfigurations.map((address) => {
      const own = poolsOf(address);
      const added = poolsFor(nic, address).filter((id) => !own.some((other) => isSameName(id, other)));
      if (added.length === 0) return address;
      return { ...address, loadBalancerBackendAddressPools: [...own, ...added].map((id) => ({ id })) };
    }),
  }));
}

/** Azure needs no `primary` mark on a list of one. */
function primaryOf<T extends { readonly primary?: boolean }>(list: readonly T[]): T | undefined {
  return list.find(({ primary }) => primary) ?? list[0];
}

export function withClusterPools(interfaces: readonly NetworkInterface[], ids: readonly string[]): NetworkInterface[] {
  const primary = primaryOf(primaryOf(interfaces)?.ipConfigurations ?? []);
  return addPools(interfaces, (_nic, address) => (address === primary ? ids : []));
}

function poolDigest(poolId: string): string {
  return sha256(poolId.toLowerCase()).slice(0, 6);
}

export function poolsTag(asked: readonly NetworkInterface[]): Record<string, string> {
  const digests = new Set(asked.flatMap((nic) => nic.ipConfigurations.flatMap(poolsOf)).map(poolDigest));
  return digests.size > 0 ? { [POOLS_TAG]: [...digests].sort().join(" ") } : {};
}

/** cloud-provider-azure names a pool after the cluster, as it does the load balancer. In AKS that is `kubernetes`. */
const CLOUD_PROVIDER_POOL =
  /\/backendAddressPools\/kubernetes(-IPv6)?$|\/loadBalancers\/([^/]+?)(-internal)?\/backendAddressPools\/\2(-IPv6)?$/i;

/** Keeps the pools that the cloud provider has added for Services. Dropping one would cut their traffic off. */
export function withPoolsAddedInAzure(
  asked: readonly NetworkInterface[],
  live: LiveScaleSet | undefined,
): NetworkInterface[] {
  const lastAsked = live?.tags?.[POOLS_TAG]?.split(" ");
  const wasAdded = (id: string): boolean =>
    lastAsked ? !lastAsked.includes(poolDigest(id)) : CLOUD_PROVIDER_POOL.test(id);
  const liveInterfaces = live?.virtualMachineProfile?.networkProfile?.networkInterfaceConfigurations ?? [];
  return addPools(asked, (nic, address) => {
    const liveAddresses = liveInterfaces.find(({ name }) => name === nic.name)?.ipConfigurations;
    return poolsOf(liveAddresses?.find(({ name }) => name === address.name)).filter(wasAdded);
  });
}
