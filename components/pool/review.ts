// Checks the finished model, the user's overrides included, against what Azure has and what it allows.
// azure-native previews all of these as plain updates, or as a replacement that deletes the pool first.
import { usesIgnition } from "../../core/basics/distros";
import { UNKNOWN } from "../../core/basics/marks";
import { warningIf } from "../../core/basics/notices";
import type { Findings, Notice } from "../../core/basics/notices";
import { problemIf } from "../../core/basics/problems";
import type { FieldPath, Problem } from "../../core/basics/problems";
import { fieldAt, isList } from "../../core/basics/tree";
import { extensionsOf } from "./extensions";
import { isStock, STOCK_IMAGE_GB } from "./image";
import type { LiveScaleSet } from "./azure";
import type { Traits } from "./pool-config";

const PROFILE = "virtualMachineProfile";
const OS_DISK = [PROFILE, "storageProfile", "osDisk"];
const IMAGE = [PROFILE, "storageProfile", "imageReference"];
const IMAGE_IDS = ["id", "communityGalleryImageId", "sharedGalleryImageId"];
const SECURITY = [PROFILE, "securityProfile"];

const WAY_OUT =
  "Restore the earlier value, or add a second NodePool under another name, drain this one's nodes, and then remove it";

interface FixedProperty {
  readonly what: string;
  readonly path: FieldPath;
  /** The pool's argument that sets it. */
  readonly argument: FieldPath;
  /** What it means when it is left out. Without this, it is then not compared. */
  readonly whenAbsent?: string;
}

const FIXED: readonly FixedProperty[] = [
  { what: "region", path: ["location"], argument: ["location"] },
  { what: "orchestration mode", path: ["orchestrationMode"], argument: ["scaleSet", "orchestrationMode"] },
  { what: "admin account", path: [PROFILE, "osProfile", "adminUsername"], argument: ["adminUsername"] },
  { what: "computer name prefix", path: [PROFILE, "osProfile", "computerNamePrefix"], argument: ["scaleSet"] },
  { what: "priority", path: [PROFILE, "priority"], argument: ["spot"], whenAbsent: "Regular" },
  { what: "eviction policy", path: [PROFILE, "evictionPolicy"], argument: ["scaleSet"] },
  {
    what: "secure boot setting",
    path: [...SECURITY, "uefiSettings", "secureBootEnabled"],
    argument: ["trustedLaunch"],
  },
  {
    what: "kind of OS disk",
    path: [...OS_DISK, "diffDiskSettings", "option"],
    argument: ["osDisk", "ephemeral"],
    whenAbsent: "managed",
  },
  { what: "OS disk type", path: [...OS_DISK, "managedDisk", "storageAccountType"], argument: ["osDisk", "type"] },
];

/** In a preview, what lies inside an unknown value is unknown too, and not absent. */
function isUnknownAt(model: unknown, path: FieldPath): boolean {
  return path.some((_step, index) => fieldAt(model, ...path.slice(0, index + 1)) === UNKNOWN);
}

function textAt(tree: unknown, path: FieldPath): string | undefined {
  const value = fieldAt(tree, ...path);
  return typeof value === "string" || typeof value === "boolean" ? String(value) : undefined;
}

/** Azure reads `West US 2` as `westus2`. */
function differ(a: string | undefined, b: string | undefined): boolean {
  const [left, right] = [a, b].map((text) => text?.toLowerCase().replaceAll(" ", ""));
  return left !== right;
}

function findFixedChanges(model: unknown, live: LiveScaleSet): Problem[] {
  return FIXED.flatMap(({ what, path, argument, whenAbsent }) => {
    const [asked, had] = [textAt(model, path) ?? whenAbsent, textAt(live, path) ?? whenAbsent];
    if (!asked || !had || !differ(asked, had) || isUnknownAt(model, path)) return [];
    return [{ path: argument, message: `Azure cannot change a scale set's ${what}, which is "${had}". ${WAY_OUT}` }];
  });
}

function findRemovedZones(model: unknown, { zones: had = [] }: LiveScaleSet): Problem[] {
  const asked = fieldAt(model, "zones") ?? [];
  if (!isList(asked) || asked.includes(UNKNOWN)) return [];
  const removed = had.filter((zone) => !asked.map(String).includes(zone)).join(", ");
  return problemIf(removed, ["zones"], `Azure cannot take zone ${removed} out of a scale set. ${WAY_OUT}`);
}

function findUndrainedReimage(model: unknown, live: LiveScaleSet): Notice[] {
  const mode = textAt(model, ["upgradePolicy", "mode"]) ?? "";
  const changesImage = [...IMAGE_IDS, "publisher", "offer", "sku", "version"].some((field) =>
    differ(textAt(model, [...IMAGE, field]), textAt(live, [...IMAGE, field])),
  );
  return warningIf(
    /^(rolling|automatic)$/i.test(mode) && changesImage,
    "not-drained",
    ["image"],
    `has changed, and under upgradePolicy ${mode} Azure reimages the running instances without draining them. ` +
      "To drain each one first, use Manual",
  );
}

export function reviewModel(model: unknown, live: LiveScaleSet | undefined, traits: Traits): Findings {
  const exists = live?.virtualMachineProfile !== undefined;
  const scripts = extensionsOf(model).filter((extension) => fieldAt(extension, "type") === "CustomScript");
  const imageId = IMAGE_IDS.map((field) => textAt(model, [...IMAGE, field])).join("");
  const diskSize =
    fieldAt(model, ...OS_DISK, "diskSizeGB") ?? fieldAt(live, ...OS_DISK, "diskSizeGB") ?? STOCK_IMAGE_GB;
  return {
    problems: [
      ...(exists ? [...findFixedChanges(model, live), ...findRemovedZones(model, live)] : []),
      ...problemIf(
        usesIgnition(traits.distro) && fieldAt(model, PROFILE, "userData"),
        ["userData"],
        `cannot be used on ${traits.distro}, because Ignition would read it in place of the custom data, and the instances would not join; leave it out`,
      ),
      ...problemIf(
        scripts.length > 1,
        ["scaleSet", PROFILE, "extensionProfile"],
        "makes a second CustomScript extension, and Azure allows one; run your script from a unit in the config's files",
      ),
    ],
    warnings: [
      ...(exists ? findUndrainedReimage(model, live) : []),
      ...warningIf(
        isStock(imageId, traits) && Number(diskSize) <= STOCK_IMAGE_GB && !isUnknownAt(model, OS_DISK),
        "small-disk",
        ["osDisk", "sizeGb"],
        `a stock AKS image nearly fills its ${STOCK_IMAGE_GB} GB, so kubelet will keep deleting container images; give it 50 or more`,
      ),
    ],
  };
}
