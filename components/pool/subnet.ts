export interface Subnet {
  readonly subscriptionId: string;
  readonly vnetResourceGroup: string;
  readonly vnetName: string;
  readonly subnetName: string;
}

const SUBNET_ID =
  /^\/subscriptions\/([^/]+)\/resourceGroups\/([^/]+)\/.*\/virtualNetworks\/([^/]+)\/subnets\/([^/]+)$/i;

export function parseSubnetId(id: string): Subnet | undefined {
  const [, subscriptionId, vnetResourceGroup = "", vnetName = "", subnetName = ""] = SUBNET_ID.exec(id) ?? [];
  return subscriptionId === undefined ? undefined : { subscriptionId, vnetResourceGroup, vnetName, subnetName };
}

/** Azure's names and ids ignore letter case, and it does not always return them as they were given. */
export function isSameName(a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase();
}
