// The resource that brings a pool's config to its running instances.
import * as pulumi from "@pulumi/pulumi";
import { z } from "zod";
import { warningIf } from "../../core/basics/notices";
import type { Notice } from "../../core/basics/notices";
import { refuse, under } from "../../core/basics/problems";
import type { Compilation } from "../../core/compile/masked";
import { instanceState } from "../../core/node/from-spec";
import type { NodeState } from "../../core/node/state";
import { formatImpact } from "../../core/preview/impact";
import { policySchema } from "../../core/rollout/policy";
import type { PolicyInput } from "../../core/rollout/policy";
import { fields, url } from "../../core/spec/fields";
import { endpointOf, imageName, POOL_STATE_VERSION, requireSendable } from "../../providers/pool/state";
import { evenIfUnknown } from "../config/node-config";
import type { CompiledConfig } from "../config/node-config";
import { Instances } from "../dynamic-resource";
import { explained, showImpact, warnOn } from "../errors";
import { resolveInputs, whenKnown } from "../inputs";
import type { Fields } from "../inputs";
import { loadAzure } from "../peers";
import { commonInputs, impactOn, parseArgs, secretInParts } from "../rollout-inputs";
import { imageReference } from "./image";
import type { NodePoolArgs } from "./node-pool-args";

const ownSchema = fields({
  /**
   * Whether to drain and reimage an instance for a change that cannot be made in place: the image, the `aks` or `flex`
   * provisioner's config, `cloudConfig` and `ignition`. It needs `cluster`.
   * @default false: nothing is ever reimaged
   */
  reimage: z.boolean().default(false),
  /**
   * The address of Azure's Resource Manager.
   * @default the one that azure-native's token is for
   */
  endpoint: url("https").optional(),
});

const rolloutSchema = policySchema.extend(ownSchema.shape);
type Settings = z.output<typeof rolloutSchema>;

/** How a change reaches a pool's running instances. */
export type RolloutArgs = Fields<PolicyInput> & Fields<z.input<typeof ownSchema>>;

interface Pool {
  readonly name: string;
  readonly label: string;
  readonly args: NodePoolArgs;
  readonly compiled: Promise<CompiledConfig>;
  readonly parent: pulumi.Resource;
}

/** A rollout whose arguments have been given to Pulumi, and that lacks only its scale set. */
interface Prepared {
  /** Fails if the rollout is invalid, so that the model does not change for a rollout that could not follow. */
  readonly isValid: pulumi.Output<unknown>;
  follow(scaleSet: pulumi.CustomResource): Instances;
}

function imageOf({ image, scaleSet }: NodePoolArgs): pulumi.Output<string> {
  const override = pulumi
    .output(scaleSet?.virtualMachineProfile)
    .apply((known) => known?.storageProfile?.imageReference);
  return pulumi
    .output({ own: pulumi.output(image).apply(imageReference), override })
    .apply((known) => imageName({ ...known.own, ...known.override }));
}

function nodeOf({ actual }: Compilation, rollout: Settings, hasCluster: boolean): NodeState {
  const node = instanceState(actual, hasCluster);
  if (rollout.reimage && !hasCluster) refuse("needs cluster, to drain each instance first", ["rollout", "reimage"]);
  if (hasCluster && node.nodeName !== undefined)
    refuse("finds each Node by its instance's host name, so the config must not name the Node", ["rollout"]);
  requireSendable(node, rollout);
  return node;
}

function warningsWithoutCluster({ actual }: Compilation, { drain }: RolloutArgs): Notice[] {
  return [
    ...warningIf(drain, "no-effect", ["rollout", "drain"], "has no effect without cluster"),
    ...warningIf(
      actual.spec.contract,
      "no-cluster",
      ["cluster"],
      "is not set, so the rollout drains no Node and waits for none, and changed labels, taints and kubelet flags do not take effect on running instances",
    ),
  ];
}

export function prepareRollout({ name, label, args: pool, compiled, parent }: Pool, given: RolloutArgs): Prepared {
  const { cluster } = pool;
  const args = whenKnown(resolveInputs(given), (known) =>
    explained(label, () => under(["rollout"], () => parseArgs(rolloutSchema, known))),
  );
  const stateOf = (each: Compilation, known: Settings): NodeState => nodeOf(each, known, cluster !== undefined);
  const common = commonInputs({ label, compiled, args, cluster, nodeOf: stateOf });
  const warnings = evenIfUnknown(compiled, (compilation) =>
    cluster ? [] : warningsWithoutCluster(compilation, given),
  );
  warnOn(parent, warnings);

  const follow = (scaleSet: pulumi.CustomResource): Instances => {
    // The token is requested only after the model has changed, so that it stays valid for as much of the rollout as
    // possible. The update gets another than its preview, which a saved plan must not hold it to.
    const access = pulumi.all([scaleSet.id, args.actual.endpoint]).apply(([_id, endpoint]) =>
      loadAzure("authorization")
        .getClientToken({}, { parent })
        .then(({ token }) =>
          secretInParts({
            token: pulumi.runtime.isDryRun() ? pulumi.runtime.unknownValue : token,
            endpoint: endpoint ?? explained(label, () => endpointOf(token)),
          }),
        ),
    );
    const own = { scaleSetId: scaleSet.id, access, image: imageOf(pool), reimage: args.actual.reimage };
    const instances = new Instances(name, { ...common, ...own, stateVersion: POOL_STATE_VERSION }, { parent });
    const lines = impactOn(instances, common).apply((impact) =>
      impact ? [formatImpact(impact, impact.where ?? "on the running instances")] : [],
    );
    showImpact(parent, label, lines);
    return instances;
  };
  return { isValid: pulumi.all([common.node.apply(() => true), common.kubeconfig]), follow };
}
