// Puts the scale set's model together: ours, then the user's overrides, then what must hold whatever those say.
import type { VirtualMachineScaleSetArgs } from "@pulumi/azure-native/compute";
import * as pulumi from "@pulumi/pulumi";
import type { Notice } from "../../core/basics/notices";
import { refuse, throwIfAny } from "../../core/basics/problems";
import { contractFile } from "../../core/compile/contract";
import type { Compilation } from "../../core/compile/masked";
import { customDataOf } from "../../core/custom-data/render";
import type { Spec } from "../../core/spec/schema";
import { onceKnown } from "../config/compiled-config";
import type { CompiledConfig } from "../config/compiled-config";
import { explained } from "../errors";
import { resolveInputs } from "../inputs";
import { capacityToSend, checkSize } from "./autoscaler";
import { firstBootExtension, healthExtension } from "./extensions";
import { defaultDiskSize, securityProfile } from "./image";
import type { LiveScaleSet } from "./live";
import type { Membership } from "./membership";
import { poolsTag, primaryInterface, withClusterPools, withPoolsAddedInAzure } from "./network";
import type { NetworkInterface } from "./network";
import type { NodePoolArgs } from "./node-pool-args";
import { withOverrides } from "./overrides";
import { reviewModel } from "./review";
import { scaleSetArgs } from "./scale-set";
import type { Derived } from "./scale-set";
import { tagsOf } from "./tags";
import type { Traits } from "./traits";

/** What the model is made from. */
export interface Pool extends Pick<Derived, "name" | "location" | "adminUsername"> {
  readonly label: string;
  readonly args: NodePoolArgs;
  readonly compiled: Promise<CompiledConfig>;
  readonly traits: pulumi.Output<Traits>;
  readonly membership: pulumi.Output<Membership> | undefined;
  readonly live: pulumi.Output<LiveScaleSet | undefined>;
}

function contractAsUserData({ contract }: Spec, includeToken: boolean | undefined): string {
  if (!contract) refuse("needs a config with a contract", ["userData"]);
  const bootstrapToken = includeToken ? contract.bootstrapToken : undefined;
  return contractFile({ ...contract, bootstrapToken }).content.toString("base64");
}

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

function ownModel(pool: Pool, interfaces: pulumi.Output<NetworkInterface[]>): VirtualMachineScaleSetArgs {
  const { label, args, compiled, traits, live } = pool;
  const { autoscaling, userData } = args;
  const size = pulumi
    .output({ capacity: args.capacity, min: autoscaling?.min, max: autoscaling?.max })
    .apply((known) => {
      explained(label, () => checkSize(known));
      return known;
    });
  const secret = (render: (compilation: Compilation) => string): pulumi.Output<string> =>
    pulumi.secret(onceKnown(compiled, (compilation) => explained(label, () => render(compilation))));
  const machine = pulumi.output({ image: args.image, traits, live });
  return scaleSetArgs(args, {
    ...pool,
    capacity: pulumi.all([size, live]).apply(([known, found]) => capacityToSend(known, found)),
    tags: tagsOf(label, args, compiled, pulumi.unsecret(interfaces.apply(poolsTag))),
    clusterIdentityIds: pool.membership?.identityIds ?? [],
    defaultDiskSize: machine.apply((known) => defaultDiskSize(known.image, known.traits, known.live)),
    securityProfile: machine.apply((known) =>
      securityProfile(args.trustedLaunch, known.image, known.traits, known.live),
    ),
    customData: pulumi.secret(
      pulumi.output(pool.adminUsername).apply((admin) => secret(({ actual }) => customDataOf(actual, admin))),
    ),
    userData: userData
      ? secret(({ actual }) => contractAsUserData(actual.spec, userData !== true && userData.includeToken))
      : undefined,
    extensionProfile: traits.apply((known) => {
      const extension = firstBootExtension(known, args.reportFirstBoot);
      return extension && { extensions: [extension] };
    }),
  });
}

/** `warnings` fails when Azure would reject the model, so the scale set has to wait for it. */
export function buildModel(pool: Pool): {
  model: VirtualMachineScaleSetArgs;
  warnings: pulumi.Output<readonly Notice[]>;
} {
  const { label, args, traits, live } = pool;
  const interfaces = askedInterfaces(pool);
  const merged = explained(label, () => withOverrides(ownModel(pool, interfaces), args.scaleSet));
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
