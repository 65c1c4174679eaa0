import * as pulumi from "@pulumi/pulumi";
import { customDataOf } from "../core/custom-data/render";
import { refuse } from "../core/problems";
import { renderContract } from "../core/render/contract";
import type { Spec } from "../core/spec/schema";
import { CAPACITY_TAG, capacityToSend, nodeTemplateTags } from "./autoscaler";
import { explained } from "./errors";
import type { NodePoolArgs } from "./node-pool-args";
import { withOverrides } from "./overrides";
import { loadCompute } from "./peers";
import type { RenderedSpec } from "./rendering";
import { PROVISION_WAIT, scaleSetArgs } from "./scale-set";
import { withPool } from "./variants";
import { exact, view } from "./views";

const MAX_TAGS = 50;

function userDataOf({ contract }: Spec, includeToken: boolean | undefined): string {
  if (!contract) refuse("needs a config with a contract", ["userData"]);
  const bootstrapToken = includeToken ? contract.bootstrapToken : undefined;
  return renderContract({ ...contract, bootstrapToken }).content.toString("base64");
}

function checkSize({ capacity, min = 0, max = Infinity }: { capacity?: number; min?: number; max?: number }): void {
  const isCount = (count: number): boolean => Number.isInteger(count) && count >= 0;
  if (!isCount(min) || !(min <= max)) refuse("needs a whole min, from 0 up to its max", ["autoscaling"]);
  if (capacity !== undefined && (!isCount(capacity) || capacity < min || capacity > max)) {
    refuse("must be a whole number from 0, and within autoscaling's min and max", ["capacity"]);
  }
}

function autoscalerTags(
  { clusterName, min, max }: NonNullable<NodePoolArgs["autoscaling"]>,
  rendered: Promise<RenderedSpec>,
): pulumi.Output<Record<string, string>> {
  const template = exact(rendered, ({ plan, secrets }) => {
    const tags = nodeTemplateTags(plan.spec.contract);
    return Object.keys(secrets).some((field) => /^contract\.(labels|taints)/.test(field)) ? pulumi.secret(tags) : tags;
  });
  return pulumi.all([template, clusterName, min, max]).apply(([tags, name, fewest, most]): Record<string, string> => ({
    ...tags,
    "cluster-autoscaler-enabled": "true",
    "cluster-autoscaler-name": name,
    min: String(fewest),
    max: String(most),
  }));
}

function tagsOf(
  label: string,
  args: NodePoolArgs,
  rendered: Promise<RenderedSpec>,
): pulumi.Output<Record<string, string>> {
  const autoscaler = args.autoscaling && autoscalerTags(args.autoscaling, rendered);
  return pulumi.output({ own: args.tags, autoscaler, capacity: args.capacity }).apply((parts) => {
    const tags = { ...parts.autoscaler, ...parts.own, [CAPACITY_TAG]: String(parts.capacity ?? "unset") };
    if (Object.keys(tags).length <= MAX_TAGS) return tags;
    return explained(label, () =>
      refuse(`come to more than Azure's ${MAX_TAGS}, with one for each label and taint`, ["tags"]),
    );
  });
}

/** A virtual machine scale set whose instances boot with a `NodeConfig`. It needs `@pulumi/azure-native`. */
export class NodePool extends pulumi.ComponentResource {
  /** The scale set's resource id. */
  readonly scaleSetId: pulumi.Output<string>;
  /** The scale set's name. */
  readonly scaleSetName: pulumi.Output<string>;
  /** The principal of the system-assigned identity, if there is one. */
  readonly principalId: pulumi.Output<string | undefined>;

  constructor(name: string, args: NodePoolArgs, opts?: pulumi.ComponentResourceOptions) {
    super("aks-bootstrap:index:NodePool", name, {}, opts);
    const label = `NodePool "${name}"`;
    const azure = loadCompute();
    const { config, resourceGroupName, vmSize, subnetId, autoscaling, userData } = args;
    const { name: vmScaleSetName = name, adminUsername = "azureuser" } = args;
    const location = args.location ?? new pulumi.Config("azure-native").get("location");
    const rendered = withPool(label, config, {
      vmSize,
      subnetId,
      location,
      adminUsername,
      resourceGroup: resourceGroupName,
    });

    const size = { capacity: args.capacity, min: autoscaling?.min, max: autoscaling?.max };
    const capacity = pulumi
      .output({ resourceGroupName, vmScaleSetName, size })
      .apply(({ size: known, ...scaleSet }) => {
        explained(label, () => checkSize(known));
        return capacityToSend(
          azure,
          { ...scaleSet, asked: known.capacity, initial: known.capacity ?? known.min ?? 1 },
          this,
        );
      });
    const secret = (render: Parameters<typeof exact<string>>[1]): pulumi.Output<string> =>
      pulumi.secret(exact(rendered, (rendering) => explained(label, () => render(rendering))));

    const ours = scaleSetArgs(args, {
      name: vmScaleSetName,
      adminUsername,
      capacity,
      tags: tagsOf(label, args, rendered),
      customData: secret(({ plan }) => customDataOf(plan)),
      userData: userData
        ? secret(({ plan }) => userDataOf(plan.spec, userData !== true && userData.includeToken))
        : undefined,
      extensionProfile: view(rendered, ({ plan }) =>
        plan.spec.provisioner?.kind === "aks" ? { extensions: [PROVISION_WAIT] } : undefined,
      ),
    });
    const scaleSet = new azure.VirtualMachineScaleSet(
      name,
      explained(label, () => withOverrides(ours, args.scaleSet)),
      { parent: this, additionalSecretOutputs: ["virtualMachineProfile"] },
    );

    this.scaleSetId = scaleSet.id;
    this.scaleSetName = scaleSet.name;
    this.principalId = scaleSet.identity.apply((identity) => identity?.principalId);
    this.registerOutputs({ scaleSetId: this.scaleSetId, scaleSetName: this.scaleSetName });
  }
}
