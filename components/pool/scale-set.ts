// A NodePool's arguments as a scale set's. Nothing here creates a resource.
import type { VirtualMachineScaleSetArgs } from "@pulumi/azure-native/compute";
import type { compute as inputs } from "@pulumi/azure-native/types/input";
import * as pulumi from "@pulumi/pulumi";
import { refuse } from "../../core/basics/problems";
import type { CompiledSpec } from "../../core/compile/compile";
import { contractFile } from "../../core/compile/contract";
import { customDataOf } from "../../core/custom-data/render";
import type { Spec } from "../../core/spec/schema";
import { onceKnown } from "../config/compiled-config";
import type { CompiledConfig } from "../config/compiled-config";
import { explained } from "../errors";
import { capacityToSend, checkSize } from "./autoscaler";
import { firstBootExtension } from "./extensions";
import { defaultDiskSize, imageReference, securityProfile } from "./image";
import type { LiveScaleSet } from "./live";
import type { Membership } from "./membership";
import { poolsTag } from "./network";
import type { NetworkInterface } from "./network";
import type { NodePoolArgs } from "./node-pool-args";
import { isSameName } from "./subnet";
import { tagsOf } from "./tags";
import type { Traits } from "./traits";

/** What the model is made from. */
export interface Pool {
  readonly name: pulumi.Input<string>;
  readonly label: string;
  readonly args: NodePoolArgs;
  readonly location: pulumi.Input<string> | undefined;
  readonly adminUsername: pulumi.Input<string>;
  readonly compiled: Promise<CompiledConfig>;
  readonly traits: pulumi.Output<Traits>;
  readonly membership: pulumi.Output<Membership> | undefined;
  readonly live: pulumi.Output<LiveScaleSet | undefined>;
}

function capacityOf({ label, args: { capacity, autoscaling }, live }: Pool): pulumi.Output<number> {
  const size = pulumi.output({ capacity, min: autoscaling?.min, max: autoscaling?.max }).apply((known) => {
    explained(label, () => checkSize(known));
    return known;
  });
  return pulumi.all([size, live]).apply(([known, found]) => capacityToSend(known, found));
}

function contractAsUserData({ contract }: Spec, asked: NodePoolArgs["userData"]): string {
  if (!contract) refuse("needs a config with a contract", ["userData"]);
  const bootstrapToken = typeof asked === "object" && asked.includeToken ? contract.bootstrapToken : undefined;
  return contractFile({ ...contract, bootstrapToken }).content.toString("base64");
}

function osDisk(
  { sizeGb, type = "Premium_LRS", ephemeral }: NodePoolArgs["osDisk"] = {},
  defaultSize: pulumi.Input<number | undefined>,
): inputs.VirtualMachineScaleSetOSDiskArgs {
  const createOption = "FromImage";
  // An ephemeral disk must fit on the VM's own storage, whose size we cannot know, so it gets no default.
  if (ephemeral)
    return { createOption, diskSizeGB: sizeGb, caching: "ReadOnly", diffDiskSettings: { option: "Local" } };
  const managedDisk = { storageAccountType: type };
  return { createOption, diskSizeGB: sizeGb ?? defaultSize, caching: "ReadWrite", managedDisk };
}

function identity(
  { systemAssigned, userAssignedIds = [] }: NodePoolArgs["identity"] = {},
  clusterIds: pulumi.Input<string[]>,
): VirtualMachineScaleSetArgs["identity"] {
  return pulumi
    .output({ own: userAssignedIds, clusterIds })
    .apply(({ own, clusterIds: more }): inputs.VirtualMachineScaleSetIdentityArgs | undefined => {
      const ids = [...own, ...more.filter((id) => !own.some((other) => isSameName(id, other)))];
      if (ids.length === 0) return systemAssigned ? { type: "SystemAssigned" } : undefined;
      return { type: systemAssigned ? "SystemAssigned, UserAssigned" : "UserAssigned", userAssignedIdentities: ids };
    });
}

function spotProfile(spot: NodePoolArgs["spot"]): inputs.VirtualMachineScaleSetVMProfileArgs {
  if (!spot) return {};
  const maxPrice = (spot === true ? undefined : spot.maxPrice) ?? -1;
  return { priority: "Spot", evictionPolicy: "Delete", billingProfile: { maxPrice } };
}

/** All but the network interfaces and the health extension, which depend on the user's overrides. */
export function scaleSetArgs(pool: Pool, interfaces: pulumi.Output<NetworkInterface[]>): VirtualMachineScaleSetArgs {
  const { label, args, adminUsername, compiled, traits, live } = pool;
  const secret = (render: (actual: CompiledSpec) => string): pulumi.Output<string> =>
    pulumi.secret(onceKnown(compiled, ({ actual }) => explained(label, () => render(actual))));
  const customData = pulumi.output(adminUsername).apply((admin) => secret((actual) => customDataOf(actual, admin)));
  const machine = pulumi.output({ image: args.image, traits, live });
  const diskSize = machine.apply((known) => defaultDiskSize(known.image, known.traits, known.live));
  const security = machine.apply((known) => securityProfile(args.trustedLaunch, known.image, known.traits, known.live));
  const firstBoot = traits.apply((known) => firstBootExtension(known, args.reportFirstBoot));
  const keyPath = pulumi.interpolate`/home/${adminUsername}/.ssh/authorized_keys`;
  return {
    vmScaleSetName: pool.name,
    resourceGroupName: args.resourceGroupName,
    location: pool.location,
    zones: args.zones,
    tags: tagsOf(label, args, compiled, pulumi.unsecret(interfaces.apply(poolsTag))),
    identity: identity(args.identity, pool.membership?.identityIds ?? []),
    sku: { name: args.vmSize, tier: "Standard", capacity: capacityOf(pool) },
    orchestrationMode: "Uniform",
    upgradePolicy: { mode: args.upgradePolicy ?? "Manual" },
    // Spare instances would join the cluster and then vanish.
    overprovision: false,
    singlePlacementGroup: false,
    virtualMachineProfile: {
      ...spotProfile(args.spot),
      osProfile: {
        // This becomes the node's name.
        computerNamePrefix: pulumi.output(pool.name).apply((name) =>
          name
            .toLowerCase()
            .replace(/[^a-z0-9-]/g, "-")
            .slice(0, 57),
        ),
        adminUsername,
        customData: pulumi.secret(customData),
        linuxConfiguration: {
          disablePasswordAuthentication: true,
          ssh: { publicKeys: [{ path: keyPath, keyData: args.sshPublicKey }] },
        },
      },
      storageProfile: {
        imageReference: pulumi.output(args.image).apply(imageReference),
        osDisk: osDisk(args.osDisk, diskSize),
      },
      securityProfile: security,
      extensionProfile: firstBoot.apply((extension) => extension && { extensions: [extension] }),
      userData: args.userData ? secret(({ spec }) => contractAsUserData(spec, args.userData)) : undefined,
    },
  };
}
