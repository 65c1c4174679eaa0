// What Azure demands of a scale set, and what it fills in. Each rule names the page on learn.microsoft.com that
// gives it; where no page does, it names the public client that records the rule. Nothing here comes from our source.

const profile = (body) => body?.virtualMachineProfile ?? {};
const osDisk = (body) => profile(body).storageProfile?.osDisk ?? {};
const extensions = (body) => profile(body).extensionProfile?.extensions ?? [];
const interfaces = (body) => profile(body).networkProfile?.networkInterfaceConfigurations ?? [];
const addresses = (body) => interfaces(body).flatMap((nic) => nic.ipConfigurations);
const lower = (text) => String(text).toLowerCase();
const hasTwins = (names) => new Set(names.map(lower)).size < names.length;

/** What is known of the body's image: by default 30 GB, with no demands. */
function imageOf(body, azure) {
  const { id, communityGalleryImageId, sharedGalleryImageId } = profile(body).storageProfile?.imageReference ?? {};
  return { sizeGb: 30, ...azure.images?.[id ?? communityGalleryImageId ?? sharedGalleryImageId] };
}

/** The model as a GET returns it. */
export function withDefaults(body, azure) {
  const model = structuredClone(body);
  model.location = lower(model.location ?? "westus2").replaceAll(" ", "");
  const disk = osDisk(model);
  disk.diskSizeGB ??= imageOf(body, azure).sizeGb;
  disk.managedDisk ??= { storageAccountType: "Standard_LRS" };
  if (profile(model).priority === "Spot") profile(model).evictionPolicy ??= "Deallocate";
  return model;
}

const hasHealthSource = (body) =>
  profile(body).networkProfile?.healthProbe || extensions(body).some(({ type }) => type === "ApplicationHealthLinux");

const fixed = (property, read) => ({
  code: "PropertyChangeNotAllowed",
  message: `Changing property '${property}' is not allowed.`,
  isBrokenBy: (body, old) => old !== undefined && read(body) !== read(old),
});

export const RULES = {
  // virtual-machine-scale-sets-configure-rolling-upgrades, "Requirements"; the words are from terraform-provider-azurerm.
  "health for Rolling": {
    code: "BadRequest",
    message: "Rolling Upgrade mode is not supported because a health probe or health extension was not provided.",
    isBrokenBy: (body) => body.upgradePolicy?.mode === "Rolling" && !hasHealthSource(body),
  },
  // virtual-machine-scale-sets-automatic-instance-repairs, "Requirements".
  "health for repairs": {
    code: "BadRequest",
    message: "Automatic repairs need a health probe or health extension.",
    isBrokenBy: (body) => body.automaticRepairsPolicy?.enabled && !hasHealthSource(body),
  },
  // trusted-launch-portal, "Trusted launch VM images".
  "Trusted Launch": {
    code: "BadRequest",
    message: "The provided gallery image only supports creation of VM Scale Sets with 'TrustedLaunch' security type.",
    isBrokenBy: (body, _old, azure) =>
      imageOf(body, azure).securityType === "TrustedLaunch" &&
      profile(body).securityProfile?.securityType !== "TrustedLaunch",
  },
  // The REST reference, VirtualMachineScaleSetOSDisk.diskSizeGB.
  "disk size": {
    code: "OperationNotAllowed",
    message: "The specified disk size is smaller than the size of the corresponding disk in the VM image.",
    isBrokenBy: (body, _old, azure) => osDisk(body).diskSizeGB < imageOf(body, azure).sizeGb,
  },
  // custom-script-linux, "Tips": only one version of an extension can be applied.
  "one of each extension": {
    code: "BadRequest",
    message: "Multiple VMExtensions per handler not supported for OS type 'Linux'.",
    isBrokenBy: (body) => hasTwins(extensions(body).map(({ publisher, type }) => `${publisher}.${type}`)),
  },
  // virtual-machine-scale-sets-extension-sequencing.
  "extension order": {
    code: "InvalidParameter",
    message: "provisionAfterExtensions names an extension that is not in the model.",
    isBrokenBy: (body) =>
      extensions(body)
        .flatMap(({ provisionAfterExtensions = [] }) => provisionAfterExtensions)
        .some((earlier) => !extensions(body).some(({ name }) => name === earlier)),
  },
  // The REST reference, VirtualMachineScaleSetOSProfile.customData.
  "custom data size": {
    code: "InvalidParameter",
    message: "Custom data in OSProfile must be in Base64 encoding and with a maximum length of 87380 characters.",
    isBrokenBy: (body) => profile(body).osProfile?.customData?.length > 87_380,
  },
  // azure-subscription-service-limits, "Private IP addresses per network interface".
  "addresses on an interface": {
    code: "BadRequest",
    message: "A network interface can have at most 256 IP configurations.",
    isBrokenBy: (body) => interfaces(body).some(({ ipConfigurations }) => ipConfigurations.length > 256),
  },
  // load-balancer/components: a backend pool's members are in one virtual network.
  "backend pools": {
    code: "InvalidResourceReference",
    message: "The backend pool was not found, or belongs to another virtual network.",
    isBrokenBy: (body, _old, azure) =>
      addresses(body).some(({ subnet, loadBalancerBackendAddressPools = [] }) =>
        loadBalancerBackendAddressPools.some(
          ({ id }) => !lower(subnet.id).startsWith(`${lower(azure.backendPools?.[id])}/`),
        ),
      ),
  },
  // tag-resources, "Limitations".
  "number of tags": {
    code: "InvalidTagCount",
    message: "A resource can have at most 50 tags.",
    isBrokenBy: (body) => Object.keys(body.tags ?? {}).length > 50,
  },
  // tag-resources: names ignore letter case, and cannot hold these characters.
  "tag names": {
    code: "InvalidTagName",
    message: "A tag's name is repeated, or holds one of <>%&\\?/.",
    isBrokenBy: ({ tags = {} }) =>
      hasTwins(Object.keys(tags)) || Object.keys(tags).some((name) => /[<>%&\\?/]/.test(name)),
  },
  // virtual-machine-scale-sets-use-availability-zones: zones can be added, and not removed.
  zones: {
    code: "DeletionOfAvailabilityZonesNotAllowed",
    message: "Availability zones cannot be removed from a scale set.",
    isBrokenBy: (body, old) => old?.zones?.some((zone) => !body.zones?.includes(zone)),
  },
  // virtual-machine-scale-sets-upgrade-scale-set, "Create-time properties".
  "OS disk type": fixed("osDisk.managedDisk.storageAccountType", (body) => osDisk(body).managedDisk.storageAccountType),
  // virtual-machine-scale-sets-orchestration-modes.
  "orchestration mode": fixed("orchestrationMode", (body) => body.orchestrationMode),
  // That page says that its list is only examples. terraform-provider-azurerm replaces a scale set for each of these.
  "ephemeral disk": fixed("osDisk.diffDiskSettings", (body) => osDisk(body).diffDiskSettings?.option),
  "admin name": fixed("adminUsername", (body) => profile(body).osProfile.adminUsername),
  "computer name prefix": fixed("computerNamePrefix", (body) => profile(body).osProfile.computerNamePrefix),
  priority: fixed("priority", (body) => profile(body).priority ?? "Regular"),
  "eviction policy": fixed("evictionPolicy", (body) => profile(body).evictionPolicy),
  // trusted-launch-existing-vmss allows turning Trusted Launch as a whole on and off, which leaves this.
  "secure boot": {
    ...fixed("securityProfile.uefiSettings.secureBootEnabled", () => undefined),
    isBrokenBy: (body, old) => {
      const [now, before] = [body, old].map((model) => profile(model).securityProfile?.uefiSettings?.secureBootEnabled);
      return now !== undefined && before !== undefined && now !== before;
    },
  },
};

/** The names of the rules that a PUT of `body` over `old` breaks. */
export function brokenRules(body, old, azure) {
  const [now, before] = [withDefaults(body, azure), old && withDefaults(old, azure)];
  return Object.keys(RULES).filter((name) => RULES[name].isBrokenBy(now, before, azure));
}
