// A NodePool's arguments as a scale set's. Nothing here creates a resource.
import type { VirtualMachineScaleSetArgs } from "@pulumi/azure-native/compute";
import type { compute as inputs } from "@pulumi/azure-native/types/input";
import * as pulumi from "@pulumi/pulumi";
import { imageReference } from "./image";
import type { NodePoolArgs } from "./node-pool-args";
import { isSameName } from "./subnet";

/** What the pool has worked out from its config, its cluster and Azure. */
export interface Derived {
  readonly name: pulumi.Input<string>;
  readonly location: pulumi.Input<string> | undefined;
  readonly adminUsername: pulumi.Input<string>;
  readonly capacity: pulumi.Input<number>;
  readonly tags: pulumi.Input<Record<string, pulumi.Input<string>>>;
  readonly clusterIdentityIds: pulumi.Input<string[]>;
  readonly defaultDiskSize: pulumi.Input<number | undefined>;
  readonly customData: pulumi.Input<string>;
  readonly userData: pulumi.Input<string> | undefined;
  readonly securityProfile: pulumi.Input<inputs.SecurityProfileArgs | undefined>;
  readonly extensionProfile: pulumi.Input<inputs.VirtualMachineScaleSetExtensionProfileArgs | undefined>;
}

function osDisk({ osDisk: disk = {} }: NodePoolArgs, derived: Derived): inputs.VirtualMachineScaleSetOSDiskArgs {
  const { sizeGb, type = "Premium_LRS", ephemeral } = disk;
  // An ephemeral disk must fit on the VM's own storage, whose size we cannot know, so it gets no default.
  return ephemeral
    ? { createOption: "FromImage", diskSizeGB: sizeGb, caching: "ReadOnly", diffDiskSettings: { option: "Local" } }
    : {
        createOption: "FromImage",
        diskSizeGB: sizeGb ?? derived.defaultDiskSize,
        caching: "ReadWrite",
        managedDisk: { storageAccountType: type },
      };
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
export function scaleSetArgs(args: NodePoolArgs, derived: Derived): VirtualMachineScaleSetArgs {
  const { adminUsername } = derived;
  const keyPath = pulumi.interpolate`/home/${adminUsername}/.ssh/authorized_keys`;
  return {
    vmScaleSetName: derived.name,
    resourceGroupName: args.resourceGroupName,
    location: derived.location,
    zones: args.zones,
    tags: derived.tags,
    identity: identity(args.identity, derived.clusterIdentityIds),
    sku: { name: args.vmSize, tier: "Standard", capacity: derived.capacity },
    orchestrationMode: "Uniform",
    upgradePolicy: { mode: args.upgradePolicy ?? "Manual" },
    // Spare instances would join the cluster and then vanish.
    overprovision: false,
    singlePlacementGroup: false,
    virtualMachineProfile: {
      ...spotProfile(args.spot),
      osProfile: {
        // This becomes the node's name.
        computerNamePrefix: pulumi.output(derived.name).apply((name) =>
          name
            .toLowerCase()
            .replace(/[^a-z0-9-]/g, "-")
            .slice(0, 57),
        ),
        adminUsername,
        customData: derived.customData,
        linuxConfiguration: {
          disablePasswordAuthentication: true,
          ssh: { publicKeys: [{ path: keyPath, keyData: args.sshPublicKey }] },
        },
      },
      storageProfile: {
        imageReference: pulumi.output(args.image).apply(imageReference),
        osDisk: osDisk(args, derived),
      },
      securityProfile: derived.securityProfile,
      extensionProfile: derived.extensionProfile,
      userData: derived.userData,
    },
  };
}
