// The VM extensions through which Azure learns whether an instance works.
// They hold nothing of the config's content, because any change to an extension's settings runs it again.
import type { compute as inputs } from "@pulumi/azure-native/types/input";
import { NODE_PATHS } from "../../core/basics/node-paths";
import { refuse } from "../../core/basics/problems";
import { fieldAt, isList } from "../../core/basics/tree";
import type { Traits } from "./pool-config";

type Extension = inputs.VirtualMachineScaleSetExtensionArgs;
type Profile = inputs.VirtualMachineScaleSetExtensionProfileArgs;

const { controller, provisionComplete, provisionResult, state } = NODE_PATHS;
const FIRST_BOOT_SECONDS = 900;
const HEALTH_TYPE = "ApplicationHealthLinux";

function customScript(name: string, commandToExecute: string): Extension {
  return {
    name,
    publisher: "Microsoft.Azure.Extensions",
    type: "CustomScript",
    typeHandlerVersion: "2.0",
    autoUpgradeMinorVersion: true,
    protectedSettings: { commandToExecute },
  };
}

const PROVISION_WAIT = customScript(
  "provision-wait",
  // provision.complete without a result came with the image, and provision-wait would fail on it.
  `if [ -e ${provisionComplete} ] && [ ! -e ${provisionResult} ]; then exit 0; fi; ${controller} provision-wait`,
);

/** A kubelet warning also fails the extension. There is only one: that the image has no kubelet. */
const FIRST_BOOT_WAIT = customScript(
  "first-boot-wait",
  `for second in $(seq ${FIRST_BOOT_SECONDS}); do grep -qs '^#exit' ${state}/status && break; sleep 1; done; ` +
    `cat ${state}/status >&2 && grep -qx '#exit.0' ${state}/status && ! grep -q '^warning.kubelet' ${state}/status`,
);

/** Azure hears that a VM is ready before our boot script has run, so only an extension can tell it of a failure. */
export function firstBootProfile({ provisioner }: Traits, reportFirstBoot: boolean | undefined): Profile | undefined {
  if (provisioner === "aks") return { extensions: [PROVISION_WAIT] };
  return reportFirstBoot ? { extensions: [FIRST_BOOT_WAIT] } : undefined;
}

export function extensionsOf(model: unknown): readonly unknown[] {
  const extensions = fieldAt(model, "virtualMachineProfile", "extensionProfile", "extensions");
  return isList(extensions) ? extensions : [];
}

function needsHealthSource(model: unknown): boolean {
  const watchesHealth =
    String(fieldAt(model, "upgradePolicy", "mode")).toLowerCase() === "rolling" ||
    fieldAt(model, "upgradePolicy", "automaticOSUpgradePolicy", "enableAutomaticOSUpgrade") === true ||
    fieldAt(model, "automaticRepairsPolicy", "enabled") === true;
  const hasOne =
    fieldAt(model, "virtualMachineProfile", "networkProfile", "healthProbe") !== undefined ||
    extensionsOf(model).some((extension) => fieldAt(extension, "type") === HEALTH_TYPE);
  return watchesHealth && !hasOne;
}

/** Azure rejects a rolling upgrade, and automatic repairs, without a way to tell a healthy instance. */
export function healthProfile(model: unknown, { healthPort, provisioner }: Traits): Profile | undefined {
  if (!needsHealthSource(model)) return undefined;
  if (healthPort === 0) {
    refuse(
      "needs kubelet's health port, which the flag healthz-port turns off; take that flag out, or add a health probe in scaleSet",
      ["upgradePolicy"],
    );
  }
  const extension = {
    name: "kubelet-health",
    publisher: "Microsoft.ManagedServices",
    type: HEALTH_TYPE,
    // Version 2.0 wants a JSON body, and kubelet answers with a plain "ok".
    typeHandlerVersion: "1.0",
    autoUpgradeMinorVersion: true,
    provisionAfterExtensions: provisioner === "aks" ? ["provision-wait"] : undefined,
    settings: { protocol: "http", port: healthPort, requestPath: "/healthz" },
  };
  return { extensions: [extension] };
}
