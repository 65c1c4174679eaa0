// A NodeConfig, with defaults from its pool and the pool's cluster as lower layers.
import type * as pulumi from "@pulumi/pulumi";
import { refuse } from "../../core/basics/problems";
import { isMarked, UNKNOWN } from "../../core/basics/marks";
import { fieldAt, isRecord, mergeDeep } from "../../core/basics/tree";
import type { AksProvisioner } from "../../core/spec/provisioners";
import { explained } from "../errors";
import { resolveInputs, setBy } from "../inputs";
import type { Resolved } from "../inputs";
import type { NodeConfig } from "../config/node-config";
import { compileConfig } from "../config/compiled-config";
import type { CompiledConfig } from "../config/compiled-config";
import { parseSubnetId } from "./subnet";
import type { Subnet } from "./subnet";

export interface PoolFacts {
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
