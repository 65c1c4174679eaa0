import * as pulumi from "@pulumi/pulumi";
import { refuse } from "../../core/basics/problems";
import type { ClusterFacts } from "../cluster/facts";
import { explained } from "../errors";
import { loadNetwork } from "../peers";
import { evenIfUnknown } from "../config/compiled-config";
import { membershipOf } from "./membership";
import type { Membership } from "./membership";
import type { NodePoolArgs } from "./node-pool-args";
import { parseSubnetId } from "./subnet";
import type { Subnet } from "./subnet";
import { traitsOf } from "./traits";

function vnetGuidOf({ vnetResourceGroup, vnetName }: Subnet, parent: pulumi.Resource): Promise<string> {
  const query = { resourceGroupName: vnetResourceGroup, virtualNetworkName: vnetName };
  return loadNetwork()
    .getVirtualNetwork(query, { parent })
    .then(({ resourceGuid }) => resourceGuid);
}

/** Looks up in Azure what the cluster's facts do not include, and works out the pool's membership. */
export function joinCluster(
  label: string,
  facts: pulumi.Output<ClusterFacts>,
  { config, resourceGroupName, subnetId }: NodePoolArgs,
  parent: pulumi.Resource,
): pulumi.Output<Membership> {
  const configTraits = evenIfUnknown(config.compiled, ({ actual }) => traitsOf(actual.spec));
  return pulumi
    .all([facts, resourceGroupName, subnetId, configTraits])
    .apply(([cluster, resourceGroup, id, traits]) => {
      const subnet =
        parseSubnetId(id) ?? explained(label, () => refuse("must be a subnet's resource id", ["subnetId"]));
      const needsGuid = cluster.podNetwork === "overlay" && traits.provisioner !== "flex";
      const guid = needsGuid ? vnetGuidOf(subnet, parent) : Promise.resolve(undefined);
      return guid.then((vnetGuid) =>
        explained(label, () => membershipOf(cluster, { resourceGroup, subnetId: id, subnet, vnetGuid }, traits)),
      );
    });
}
