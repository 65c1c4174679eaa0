// A NodePool's arguments as a scale set's. Nothing here creates a resource.
import type { VirtualMachineScaleSetArgs } from "@pulumi/azure-native/compute";
import type { compute as inputs } from "@pulumi/azure-native/types/input";
import * as pulumi from "@pulumi/pulumi";
import { NODE_PATHS } from "../core/node-paths";
import type { GalleryImage, MarketplaceImage, NodePoolArgs } from "./node-pool-args";

/** What the pool has worked out from its config and from Azure. */
export interface Derived {
  readonly name: pulumi.Input<string>;
  readonly adminUsername: pulumi.Input<string>;
  readonly capacity: pulumi.Input<number>;
  readonly tags: pulumi.Input<Record<string, string>>;
  readonly customData: pulumi.Input<string>;
  readonly userData: pulumi.Input<string> | undefined;
  readonly extensionProfile: pulumi.Input<inputs.VirtualMachineScaleSetExtensionProfileArgs | undefined>;
}

const { controller, provisionComplete, provisionResult } = NODE_PATHS;

/** Holds nothing of the config, because any change to an extension's settings runs it again. */
export const PROVISION_WAIT = {
  name: "provision-wait",
  publisher: "Microsoft.Azure.Extensions",
  type: "CustomScript",
  typeHandlerVersion: "2.0",
  autoUpgradeMinorVersion: true,
  protectedSettings: {
    // provision.complete without a result came with the image, and provision-wait would fail on it.
    commandToExecute: `if [ -e ${provisionComplete} ] && [ ! -e ${provisionResult} ]; then exit 0; fi; ${controller} provision-wait`,
  },
} as const;

function imageReference(image: pulumi.Unwrap<string | GalleryImage | MarketplaceImage>): inputs.ImageReferenceArgs {
  if (typeof image !== "string" && "publisher" in image) return { ...image, version: image.version ?? "latest" };
  const id = typeof image === "string" ? image : image.id;
  if (/^\/SharedGalleries\//i.test(id)) return { sharedGalleryImageId: id };
  return /^\/CommunityGalleries\//i.test(id) ? { communityGalleryImageId: id } : { id };
}

function osDisk({ sizeGb, type, ephemeral }: NodePoolArgs["osDisk"] = {}): inputs.VirtualMachineScaleSetOSDiskArgs {
  return {
    createOption: "FromImage",
    diskSizeGB: sizeGb,
    ...(ephemeral
      ? { caching: "ReadOnly", diffDiskSettings: { option: "Local" } }
      : { caching: "ReadWrite", managedDisk: { storageAccountType: type ?? "Premium_LRS" } }),
  };
}

function identity({
  systemAssigned,
  userAssignedIds,
}: NodePoolArgs["identity"] = {}): VirtualMachineScaleSetArgs["identity"] {
  if (!userAssignedIds) return systemAssigned ? { type: "SystemAssigned" } : undefined;
  return {
    type: systemAssigned ? "SystemAssigned, UserAssigned" : "UserAssigned",
    userAssignedIdentities: userAssignedIds,
  };
}

function spotProfile(spot: NodePoolArgs["spot"]): inputs.VirtualMachineScaleSetVMProfileArgs {
  if (!spot) return {};
  const maxPrice = (spot === true ? undefined : spot.maxPrice) ?? -1;
  return { priority: "Spot", evictionPolicy: "Delete", billingProfile: { maxPrice } };
}

function networkInterface(args: NodePoolArgs): inputs.VirtualMachineScaleSetNetworkConfigurationArgs {
  const backends = args.loadBalancerBackendPoolIds;
  return {
    name: "primary",
    primary: true,
    // Pods' packets leave with their own addresses.
    enableIPForwarding: true,
    enableAcceleratedNetworking: args.acceleratedNetworking,
    ipConfigurations: [
      {
        name: "primary",
        primary: true,
        subnet: { id: args.subnetId },
        loadBalancerBackendAddressPools: backends && pulumi.output(backends).apply((ids) => ids.map((id) => ({ id }))),
      },
    ],
  };
}

export function scaleSetArgs(args: NodePoolArgs, derived: Derived): VirtualMachineScaleSetArgs {
  const { adminUsername } = derived;
  const keyPath = pulumi.interpolate`/home/${adminUsername}/.ssh/authorized_keys`;
  return {
    vmScaleSetName: derived.name,
    resourceGroupName: args.resourceGroupName,
    location: args.location,
    zones: args.zones,
    tags: derived.tags,
    identity: identity(args.identity),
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
      storageProfile: { imageReference: pulumi.output(args.image).apply(imageReference), osDisk: osDisk(args.osDisk) },
      networkProfile: { networkInterfaceConfigurations: [networkInterface(args)] },
      extensionProfile: derived.extensionProfile,
      userData: derived.userData,
    },
  };
}
