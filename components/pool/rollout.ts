// The resource that brings a pool's config to its running instances.
import type { VirtualMachineScaleSet } from "@pulumi/azure-native/compute";
import * as pulumi from "@pulumi/pulumi";
import { endpointOf } from "../../machines/azure/access";
import { imageName } from "../../machines/azure/instance";
import { drainSchema } from "../../core/rollout/drain";
import { formatImpact } from "../../core/compile/impact";
import { POOL_STATE_VERSION } from "../../providers/pool/state";
import { kubeconfigOf } from "../cluster/access";
import { evenIfUnknown, onceKnown } from "../config/compiled-config";
import type { CompiledConfig } from "../config/compiled-config";
import { explained, warnOn } from "../errors";
import { impactOn, newImpactFile, showImpact } from "../impact";
import { resolveInputs, whenKnown } from "../inputs";
import { loadAuthorization } from "../peers";
import { imageReference } from "./image";
import { Instances } from "./instances";
import type { NodePoolArgs } from "./node-pool-args";
import type { RolloutArgs } from "./rollout-args";
import { describeWaves, parseRollout, rolloutWarnings, secretInputs, shownSettings } from "./rollout-plan";

interface Pool {
  readonly name: string;
  readonly label: string;
  readonly args: NodePoolArgs;
  readonly compiled: Promise<CompiledConfig>;
  readonly parent: pulumi.Resource;
}

/** A rollout whose arguments have been given to Pulumi, and that lacks only its scale set. */
export interface PreparedRollout {
  /** Fails if the rollout is invalid, so that the model does not change for a rollout that could not follow. */
  readonly isValid: pulumi.Output<unknown>;
  follow(scaleSet: VirtualMachineScaleSet): Instances;
}

function imageOf({ image, scaleSet }: NodePoolArgs): pulumi.Output<string> {
  const override = pulumi
    .output(scaleSet?.virtualMachineProfile)
    .apply((known) => known?.storageProfile?.imageReference);
  return pulumi
    .output({ own: pulumi.output(image).apply(imageReference), override })
    .apply((known) => imageName({ ...known.own, ...known.override }));
}

export function prepareRollout({ name, label, args, compiled, parent }: Pool, given: RolloutArgs): PreparedRollout {
  const { cluster } = args;
  const kubeconfig = cluster && kubeconfigOf(label, cluster);
  const parsed = whenKnown(resolveInputs(given), (known) =>
    explained(label, () => parseRollout(known, cluster !== undefined)),
  );
  const hidden = parsed.apply((known) =>
    onceKnown(compiled, (compilation) => explained(label, () => secretInputs(compilation, known))),
  );
  warnOn(
    parent,
    parsed.apply((known) => evenIfUnknown(compiled, ({ actual }) => rolloutWarnings(actual, known))),
  );

  const follow = (scaleSet: VirtualMachineScaleSet): Instances => {
    // The token is requested only after the model has changed, so that it stays valid for as much of the rollout as
    // possible.
    const access = pulumi.all([scaleSet.id, parsed.actual.endpoint]).apply(([_id, endpoint]) =>
      loadAuthorization()
        .getClientToken({}, { parent })
        .then(({ token }) => ({ token, endpoint: endpoint ?? explained(label, () => endpointOf(token)) })),
    );
    const impactFile = newImpactFile();
    const draft = parsed.apply((known) =>
      evenIfUnknown(compiled, (compilation) => explained(label, () => secretInputs(compilation, known).plan)),
    );
    const inputs = {
      thisRun: { impactFile, draft: impactFile && pulumi.secret(draft) },
      stateVersion: POOL_STATE_VERSION,
      pool: name,
      scaleSetId: scaleSet.id,
      access: pulumi.secret(access),
      plan: pulumi.secret(hidden.plan),
      redact: pulumi.secret(hidden.redact),
      parts: pulumi.secret(hidden.parts),
      kubeconfig,
      image: imageOf(args),
      options: parsed.apply(({ actual: { canary, maxUnavailable, reimage, confirmTimeoutSeconds, drain } }) => ({
        canary,
        maxUnavailable,
        reimage,
        confirmTimeoutSeconds,
        drain: drain ?? drainSchema.parse({}),
      })),
      settings: parsed.apply((known) =>
        evenIfUnknown(compiled, (compilation) => explained(label, () => shownSettings(compilation, known))),
      ),
    } as const;
    const instances = new Instances(name, inputs, { parent });
    const lines = pulumi
      .all([impactOn(instances, impactFile), parsed.actual.apply(describeWaves)])
      .apply(([impact, where]) => (impact ? [formatImpact(impact, where)] : []));
    showImpact(parent, label, lines);
    return instances;
  };
  return { isValid: pulumi.all([hidden.plan, kubeconfig]), follow };
}
