// Puts the scale set's model together: ours, then the user's overrides, then what must hold whatever those say.
import type { VirtualMachineScaleSetArgs } from "@pulumi/azure-native/compute";
import * as pulumi from "@pulumi/pulumi";
import type { Notice } from "../../core/basics/notices";
import { throwIfAny } from "../../core/basics/problems";
import { explained } from "../errors";
import { resolveInputs } from "../inputs";
import { healthExtension } from "./extensions";
import { primaryInterface, withClusterPools, withPoolsAddedInAzure } from "./network";
import type { NetworkInterface } from "./network";
import { withOverrides } from "./overrides";
import { reviewModel } from "./review";
import { scaleSetArgs } from "./scale-set";
import type { Pool } from "./scale-set";

/** The user's network interfaces, or else ours, added to the cluster's load balancer pools. */
function askedInterfaces({ label, args, traits, membership }: Pool): pulumi.Output<NetworkInterface[]> {
  const { subnetId, acceleratedNetworking, loadBalancerBackendPoolIds: backendPoolIds } = args;
  const options = { subnetId, acceleratedNetworking, backendPoolIds };
  return pulumi
    .output({ options, traits, membership, overrides: args.scaleSet?.virtualMachineProfile })
    .apply((known) => {
      const needsPodAddresses = known.traits.usesAzureCni || known.membership?.needsPodAddresses;
      const podAddresses = needsPodAddresses ? known.traits.maxPods : 0;
      const interfaces = known.overrides?.networkProfile?.networkInterfaceConfigurations ?? [
        explained(label, () => primaryInterface({ ...known.options, podAddresses })),
      ];
      return withClusterPools(interfaces, known.membership?.backendPoolIds ?? []);
    });
}

/** `warnings` fails when Azure would reject the model, so the scale set has to wait for it. */
export function buildModel(pool: Pool): {
  model: VirtualMachineScaleSetArgs;
  warnings: pulumi.Output<readonly Notice[]>;
} {
  const { label, args, traits, live } = pool;
  const interfaces = askedInterfaces(pool);
  const merged = explained(label, () => withOverrides(scaleSetArgs(pool, interfaces), args.scaleSet));
  // Value by value, so that one unknown value in a preview does not keep the others from being checked.
  const resolved = resolveInputs(merged);

  const extensionProfile = traits.apply((known) =>
    resolved.then(({ value }) => {
      const extension = explained(label, () => healthExtension(value, known));
      return extension && { extensions: [extension] };
    }),
  );
  const networkInterfaceConfigurations = pulumi
    .all([interfaces, live])
    .apply(([asked, found]) => withPoolsAddedInAzure(asked, found));
  const warnings = pulumi.all([traits, live]).apply(([known, found]) =>
    resolved.then(({ value }) => {
      const findings = reviewModel(value, found, known);
      explained(label, () => throwIfAny(findings.problems));
      return findings.warnings;
    }),
  );
  const additions = { virtualMachineProfile: { extensionProfile, networkProfile: { networkInterfaceConfigurations } } };
  return { model: withOverrides(merged, additions), warnings };
}
