import * as pulumi from "@pulumi/pulumi";
import { warningIf } from "../../core/basics/notices";
import type { Notice } from "../../core/basics/notices";
import { checkFirstBoot } from "../../core/compile/first-boot";
import { configDigest } from "../../core/compile/contract";
import type { ClusterAccess } from "../cluster/access";
import type { AksCluster } from "../cluster/aks-cluster";
import { evenIfUnknown, onceKnown } from "../config/node-config";
import { showImpact, warnOn } from "../errors";
import { loadAzure } from "../peers";
import { bootTagOf, impactOfCustomData, nodeTemplate } from "./tags";
import { joinCluster } from "./membership";
import { readLive } from "./azure";
import { buildModel } from "./model";
import type { NodePoolArgs } from "./node-pool-args";
import { traitsOf, withPool } from "./pool-config";
import { prepareRollout } from "./rollout";
import type { Traits } from "./pool-config";

function aksFactsOf(cluster: NodePoolArgs["cluster"]): AksCluster["facts"] | undefined {
  const given: (ClusterAccess & Partial<Pick<AksCluster, "facts">>) | undefined = cluster;
  return given?.facts;
}

/** What the pool's arguments leave undone, and which of them have no effect. */
function findGaps({ cluster, rollout, autoscaling, osDisk }: NodePoolArgs, traits: Traits): Notice[] {
  return [
    ...warningIf(
      !aksFactsOf(cluster) && traits.lacksAksLabel,
      "unknown-to-aks",
      ["cluster"],
      `${cluster ? "is only a kubeconfig" : "is not set"}, so the instances may lack what an AKS cluster needs of a node: its labels, outbound access, and a ` +
        "resource group in which AKS looks for VMs. AKS deletes a Node whose VM it cannot find. Pass what getAksCluster returns",
    ),
    ...warningIf(
      cluster && !("facts" in cluster) && !rollout,
      "no-effect",
      ["cluster"],
      "has no effect, because it did not come from getAksCluster",
    ),
    ...warningIf(
      osDisk?.ephemeral && osDisk.type,
      "no-effect",
      ["osDisk", "type"],
      "has no effect on an ephemeral disk",
    ),
    ...warningIf(
      autoscaling && traits.provisioner && !traits.getsProviderId,
      "no-provider-id",
      ["autoscaling"],
      "cluster-autoscaler skips a Node that has no providerID. Pass cluster, or give kubelet the flag cloud-provider: external",
    ),
  ];
}

/** A virtual machine scale set whose instances boot with a `NodeConfig`. It needs `@pulumi/azure-native`. */
export class NodePool extends pulumi.ComponentResource {
  /** The scale set's resource id. */
  readonly scaleSetId: pulumi.Output<string>;
  /** The scale set's name. */
  readonly scaleSetName: pulumi.Output<string>;
  /** The principal of the system-assigned identity, if there is one. */
  readonly principalId: pulumi.Output<string | undefined>;
  /** What `aks-bootstrap status` shows for an instance that has booted with the current config. */
  readonly configDigest: pulumi.Output<string>;
  /** With `rollout`, the instances that the last update left current, by their hosts' names. */
  readonly current: pulumi.Output<string[] | undefined>;
  /** With `rollout`, the instances that it left behind, each with the reason. */
  readonly behind: pulumi.Output<Record<string, string> | undefined>;

  constructor(name: string, args: NodePoolArgs, opts?: pulumi.ComponentResourceOptions) {
    super("aks-bootstrap:index:NodePool", name, {}, opts);
    const label = `NodePool "${name}"`;
    const azure = loadAzure("compute");
    const { config, resourceGroupName, vmSize, subnetId, adminUsername = "azureuser" } = args;
    const vmScaleSetName = args.name ?? name;
    const cluster = aksFactsOf(args.cluster);
    const location = args.location ?? cluster?.location;

    const membership = cluster && joinCluster(label, cluster, args, this);
    const compiled = withPool(label, config, membership?.layer, {
      vmSize,
      subnetId,
      adminUsername,
      location: location ?? new pulumi.Config("azure-native").get("location"),
      resourceGroup: resourceGroupName,
    });
    const traits = evenIfUnknown(compiled, ({ actual }) => traitsOf(actual.spec));
    const live = pulumi.output({ resourceGroupName, vmScaleSetName }).apply((query) => readLive(azure, query, this));
    const pool = { label, args, name: vmScaleSetName, location, adminUsername, compiled, traits, membership, live };
    const { model, warnings } = buildModel(pool);

    const gaps = traits.apply((known) => findGaps(args, known));
    const ofConfig = evenIfUnknown(compiled, ({ actual }) => [
      ...checkFirstBoot(actual).warnings,
      ...(args.autoscaling ? nodeTemplate(actual.spec.contract).warnings : []),
    ]);
    for (const each of [warnings, gaps, ofConfig]) warnOn(this, each);
    if (membership) warnOn(this, membership.warnings);

    if (pulumi.runtime.isDryRun()) {
      const lines = pulumi
        .all([evenIfUnknown(compiled, bootTagOf), live])
        .apply(([tag, found]) => impactOfCustomData(tag, found, args.rollout !== undefined));
      showImpact(this, label, lines);
    }

    const rollout = args.rollout && prepareRollout({ name, label, args, compiled, parent: this }, args.rollout);
    const scaleSet = new azure.VirtualMachineScaleSet(name, model, {
      parent: this,
      // It depends on no resource, but nothing is sent to Azure until the model has been reviewed.
      dependsOn: pulumi.all([warnings, rollout?.isValid]).apply(() => []),
      additionalSecretOutputs: ["virtualMachineProfile"],
    });
    this.scaleSetId = scaleSet.id;
    this.scaleSetName = scaleSet.name;
    this.principalId = scaleSet.identity.apply((identity) => identity?.principalId);
    this.configDigest = onceKnown(compiled, ({ actual }) => configDigest(actual.plan, actual.spec.contract));
    const instances = rollout?.follow(scaleSet);
    this.current = pulumi.output(instances?.current);
    this.behind = pulumi.output(instances?.behind);
    this.registerOutputs({ scaleSetId: this.scaleSetId, scaleSetName: this.scaleSetName });
  }
}
