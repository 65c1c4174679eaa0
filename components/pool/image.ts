// The image, and what it needs of the VM. A default here holds for a new scale set; one that exists keeps what it has.
import type { compute as inputs } from "@pulumi/azure-native/types/input";
import type { Unwrap } from "@pulumi/pulumi";
import type { LiveScaleSet } from "./azure";
import type { NodePoolArgs } from "./node-pool-args";
import type { Traits } from "./pool-config";

type Image = Unwrap<NodePoolArgs["image"]>;

/** The size of a stock image's disk, which Ubuntu's fill to 83%. kubelet starts to delete images at 85%. */
export const STOCK_IMAGE_GB: number = 30;
/** AKS's own default. */
const ROOMY_GB = 128;

const AKS_GALLERY = /\/(Community|Shared)?Galleries\/([\da-f-]+-)?AKS(Ubuntu|AzureLinux|Flatcar|CBLMariner)/i;
/** AKS marks the image definitions that boot only with Trusted Launch, as in `2404gen2TLcontainerd`. */
const TRUSTED_LAUNCH_ONLY = /\/images\/[^/]*gen2[^/]*TL/i;

function idOf(image: Image): string {
  if (typeof image === "string") return image;
  return "id" in image ? image.id : "";
}

export function imageReference(image: Image): inputs.ImageReferenceArgs {
  if (typeof image !== "string" && "publisher" in image) return { ...image, version: image.version ?? "latest" };
  const id = idOf(image);
  if (/^\/SharedGalleries\//i.test(id)) return { sharedGalleryImageId: id };
  return /^\/CommunityGalleries\//i.test(id) ? { communityGalleryImageId: id } : { id };
}

export function isStock(image: Image, { expectsStockImage }: Traits): boolean {
  return expectsStockImage || AKS_GALLERY.test(idOf(image));
}

/** The size of a managed disk for which the user gave none. */
export function defaultDiskSize(image: Image, traits: Traits, live: LiveScaleSet | undefined): number | undefined {
  if (!isStock(image, traits)) return undefined;
  if (!live?.virtualMachineProfile) return ROOMY_GB;
  const size = live.virtualMachineProfile.storageProfile?.osDisk?.diskSizeGB ?? 0;
  return size > STOCK_IMAGE_GB ? size : undefined;
}

function trustedLaunch(secureBootEnabled: boolean = true, vTpmEnabled: boolean = true): inputs.SecurityProfileArgs {
  return { securityType: "TrustedLaunch", uefiSettings: { secureBootEnabled, vTpmEnabled } };
}

export function securityProfile(
  asked: NodePoolArgs["trustedLaunch"],
  image: Image,
  { distro }: Traits,
  live: LiveScaleSet | undefined,
): inputs.SecurityProfileArgs | undefined {
  const { securityType, uefiSettings } = live?.virtualMachineProfile?.securityProfile ?? {};
  const isOn = securityType === "TrustedLaunch";
  // Azure turns Trusted Launch off only when the type is explicitly set to Standard.
  if (asked === false) return isOn || securityType === "Standard" ? { securityType: "Standard" } : undefined;
  if (asked !== undefined) return trustedLaunch(asked === true || asked.secureBoot);
  if (isOn) return trustedLaunch(uefiSettings?.secureBootEnabled ?? false, uefiSettings?.vTpmEnabled ?? false);
  const id = idOf(image);
  const imageNeedsIt = AKS_GALLERY.test(id) && TRUSTED_LAUNCH_ONLY.test(id);
  const distroNeedsIt = !live?.virtualMachineProfile && (distro === "acl" || distro === "osguard");
  return imageNeedsIt || distroNeedsIt ? trustedLaunch() : undefined;
}
