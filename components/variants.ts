// A NodeConfig, with what one pool or one host adds to it.
import * as pulumi from "@pulumi/pulumi";
import { refuse } from "../core/problems";
import type { FieldPath } from "../core/problems";
import { UNKNOWN } from "../core/spec/placeholders";
import { isList, isRecord, mergeDeep } from "../core/tree";
import { explained } from "./errors";
import { resolveInputs } from "./inputs";
import type { Resolved } from "./inputs";
import type { NodeConfig } from "./node-config";
import { renderSpec } from "./rendering";
import type { RenderedSpec } from "./rendering";

function fieldAt(tree: unknown, ...path: readonly string[]): unknown {
  return path.reduce((value, key) => (isRecord(value) ? value[key] : undefined), tree);
}

function combine(base: Resolved, added: Resolved, value: unknown, addedSecrets: readonly FieldPath[]): Resolved {
  return {
    value,
    secretPaths: [...base.secretPaths, ...addedSecrets],
    known: pulumi.all([base.known, added.known]).apply((): true => true),
  };
}

/** A host's labels are merged over the config's, and its taints added to them. */
export async function withHost(
  label: string,
  config: NodeConfig,
  labels: unknown,
  taints: unknown,
): Promise<RenderedSpec> {
  if (labels === undefined && taints === undefined) return config.rendered;
  const [base, host] = await Promise.all([
    config.resolved,
    resolveInputs({ contract: { labels, taints } }),
    config.rendered,
  ]);
  return explained(label, () => {
    const contract = fieldAt(base.value, "contract") ?? refuse("labels and taints need a config with a contract");
    const [shared = [], own = []] = [base, host].map(({ value }) => fieldAt(value, "contract", "taints"));
    const offset = isList(shared) ? shared.length : 0;
    const allTaints = isList(shared) && isList(own) ? [...shared, ...own] : isList(own) ? shared : own;
    const allLabels = fieldAt(contract, "labels") === UNKNOWN ? UNKNOWN : fieldAt(host.value, "contract", "labels");
    const value =
      contract === UNKNOWN ? base.value : mergeDeep(base.value, { contract: { labels: allLabels, taints: allTaints } });
    const secrets = host.secretPaths.map((path) =>
      path.map((step) => (typeof step === "number" ? step + offset : step)),
    );
    return renderSpec(combine(base, host, value, secrets), config.sources);
  });
}

export interface PoolFacts {
  readonly vmSize: pulumi.Input<string>;
  readonly location: pulumi.Input<string> | undefined;
  readonly resourceGroup: pulumi.Input<string>;
  readonly adminUsername: pulumi.Input<string>;
  readonly subnetId: pulumi.Input<string>;
}

const SUBNET_ID =
  /^\/subscriptions\/([^/]+)\/resourceGroups\/([^/]+)\/.*\/virtualNetworks\/([^/]+)\/subnets\/([^/]+)$/i;

function subnetFacts(subnetId: unknown): Record<string, string | undefined> {
  const parts = subnetId === UNKNOWN ? Array<string>(5).fill(UNKNOWN) : SUBNET_ID.exec(String(subnetId));
  const [, subscriptionId, vnetResourceGroup, vnetName, subnetName] = parts ?? [];
  return { subscriptionId, vnetResourceGroup, vnetName, subnetName };
}

/** Fills in what an `aks` provisioner leaves to its pool. */
export async function withPool(
  label: string,
  config: NodeConfig,
  { subnetId, ...facts }: PoolFacts,
): Promise<RenderedSpec> {
  const base = await config.resolved;
  if (fieldAt(base.value, "provisioner", "kind") !== "aks") return config.rendered;
  const [pool] = await Promise.all([resolveInputs({ subnetId, facts }), config.rendered]);
  return explained(label, () => {
    const sizes = [fieldAt(base.value, "provisioner", "vmSize"), fieldAt(pool.value, "facts", "vmSize")];
    if (sizes.every((size) => size !== undefined && size !== UNKNOWN) && sizes[0] !== sizes[1]) {
      refuse("differs from the pool's; leave it out of the config", ["provisioner", "vmSize"]);
    }
    const provisioner = mergeDeep(subnetFacts(fieldAt(pool.value, "subnetId")), fieldAt(pool.value, "facts"));
    return renderSpec(combine(base, pool, mergeDeep({ provisioner }, base.value), []), config.sources);
  });
}
