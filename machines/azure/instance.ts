// One instance of a scale set, as Azure describes it.
import type { ImageReference, VirtualMachineScaleSetVM } from "@azure/arm-compute";

export interface Instance {
  /** Its number in the scale set. */
  readonly id: string;
  /** No other instance has ever had this, not even in an earlier scale set of the same name. */
  readonly vmId: string;
  /** Its host's name. */
  readonly name: string;
  readonly location: string;
  readonly state: "running" | "provisioning" | "stopped" | "gone";
  readonly hasLatestModel: boolean;
  readonly image: string;
  /** Whether someone has protected it from the scale set's actions. */
  readonly isProtected: boolean;
}

/** A reference to an image as one text. `latest` is left out, since an instance may show the version that it got. */
export function imageName(image: ImageReference = {}): string {
  const { id, sharedGalleryImageId, communityGalleryImageId, publisher, offer, sku, version } = image;
  const name = id ?? sharedGalleryImageId ?? communityGalleryImageId ?? [publisher, offer, sku, version].join("/");
  return name.toLowerCase().replace(/(\/versions)?\/(latest)?$/, "");
}

/** An instance on the latest model has the model's image, even if Azure spells the reference differently. */
export function hasImage({ image, hasLatestModel }: Instance, wanted: string): boolean {
  return hasLatestModel || `${image}/`.startsWith(`${wanted}/`);
}

/** An instance whose provisioning has failed may still be running. */
function stateOf({ provisioningState, instanceView }: VirtualMachineScaleSetVM): Instance["state"] {
  const power = instanceView?.statuses?.find(({ code }) => code?.startsWith("PowerState/"))?.code ?? "";
  if (provisioningState === "Deleting") return "gone";
  if (provisioningState === "Creating" || power === "PowerState/starting") return "provisioning";
  if (power === "PowerState/running") return "running";
  return power === "" && provisioningState !== "Failed" ? "provisioning" : "stopped";
}

export function instanceOf(vm: VirtualMachineScaleSetVM): Instance {
  const { instanceId = "", vmId = instanceId, latestModelApplied = false } = vm;
  return {
    id: instanceId,
    vmId,
    name: (vm.osProfile?.computerName ?? vm.name ?? instanceId).toLowerCase(),
    location: vm.location,
    state: stateOf(vm),
    hasLatestModel: latestModelApplied,
    image: imageName(vm.storageProfile?.imageReference),
    isProtected: vm.protectionPolicy?.protectFromScaleSetActions === true,
  };
}
