// A NodeConfig, with what its pool and the pool's cluster know beneath it.
import type * as pulumi from "@pulumi/pulumi";
import { refuse } from "../../core/basics/problems";
import { UNKNOWN } from "../../core/basics/marks";
import { fieldAt, isRecord, mergeDeep } from "../../core/basics/tree";
import { explained } from "../errors";
import { combine, resolveInputs } from "../inputs";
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
function provisionerLayer(spec: unknown, pool: unknown): unknown {
  const sizes = [fieldAt(spec, "provisioner", "vmSize"), fieldAt(pool, "facts", "vmSize")];
  if (sizes.every((size) => size !== undefined && size !== UNKNOWN) && sizes[0] !== sizes[1]) {
    refuse("differs from the pool's; leave it out of the config", ["provisioner", "vmSize"]);
  }
  const subnetId = fieldAt(pool, "subnetId");
  const subnet = subnetId === UNKNOWN ? UNKNOWN_SUBNET : parseSubnetId(String(subnetId));
  return { provisioner: mergeDeep(subnet, fieldAt(pool, "facts")) };
}

export async function withPool(
  label: string,
  config: NodeConfig,
  clusterLayer: pulumi.Output<unknown> | undefined,
  { subnetId, ...facts }: PoolFacts,
): Promise<CompiledConfig> {
  const [base, compiled] = await Promise.all([config.resolved, config.compiled]);
  const isAks = compiled.compilation?.actual.spec.provisioner?.kind === "aks";
  if (!compiled.compilation || (!isAks && !clusterLayer)) return compiled;
  const pool = await resolveInputs({ subnetId, facts, clusterLayer });
  return explained(label, () => {
    const layers = [
      isAks ? provisionerLayer(base.value, pool.value) : {},
      fieldAt(pool.value, "clusterLayer"),
      base.value,
    ];
    // A layer that is not known yet is left out. The custom data then stays unknown.
    const value = layers.filter(isRecord).reduce<unknown>(mergeDeep, {});
    return compileConfig(combine(base, pool, value, []), config.sources);
  });
}
