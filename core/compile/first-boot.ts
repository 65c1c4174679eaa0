// Checks that apply only to a first boot.
import { usesIgnition } from "../basics/distros";
import { warning, warningIf } from "../basics/notices";
import type { Findings, Notice } from "../basics/notices";
import type { FieldPath } from "../basics/problems";
import type { FileSpec } from "../spec/files";
import type { CompiledSpec } from "./compile";

const NO_REBOOT = "is not done at a first boot, so on a new node this file takes effect only after a later reboot";
const UNDER_MOUNT =
  "may be hidden at a first boot, because Azure's temporary disk is mounted under /mnt afterwards; use another folder";

/**
 * Finds settings that go wrong only at a first boot. `admin` is the account that Azure creates after our files are
 * written.
 */
export function checkFirstBoot(
  { spec: { files, units = [], provisioner, distro } }: CompiledSpec,
  admin?: string,
): Findings {
  const account = admin ?? (provisioner?.kind === "aks" ? provisioner.adminUsername : undefined) ?? "azureuser";
  const way = usesIgnition(distro)
    ? "from a unit that starts later"
    : "in cloudConfig's write_files, with defer: true and an owner";
  const isInHome = (path: string): boolean => path.startsWith(`/home/${account}/`);
  const inHome = `is written before the account ${account} is made, whose home would then be root's; write it ${way}`;
  const noOwner = `does not exist yet at a first boot; write the file ${way}`;
  const inOtherHome = `is written before new accounts are made. Unless the image has this one, its home will be root's; write it ${way}`;
  const where = (test: (file: FileSpec) => boolean, key: keyof FileSpec): FieldPath[] =>
    files.flatMap((file, index) => (test(file) ? [["files", index, key]] : []));
  const isInOtherHome = ({ path, owner }: FileSpec): boolean =>
    /^\/home\/[^/]+\//.test(path) && !isInHome(path) && owner === undefined;
  const isOwnedByAdmin = ({ path, owner }: FileSpec): boolean => !isInHome(path) && owner?.split(":")[0] === account;
  return {
    problems: [
      ...where(({ path }) => isInHome(path), "path").map((path) => ({ path, message: inHome })),
      ...where(isOwnedByAdmin, "owner").map((path) => ({ path, message: noOwner })),
    ],
    warnings: [
      ...Object.entries({ files, units }).flatMap(([field, list]) =>
        list.flatMap(({ onChange }, index) =>
          warningIf(onChange?.reboot, "not-at-first-boot", [field, index, "onChange", "reboot"], NO_REBOOT),
        ),
      ),
      ...where(isInOtherHome, "path").map((path) => warning("before-accounts", path, inOtherHome)),
      ...where(({ path }) => path.startsWith("/mnt/"), "path").map((path) => warning("under-mount", path, UNDER_MOUNT)),
    ],
  };
}

/** Only custom data carries these. */
export function findFirstBootOnly({ spec }: CompiledSpec): Notice[] {
  const message = "has no effect here, because only a first boot from custom data reads it";
  const given = (["cloudConfig", "ignition"] as const).filter((field) => spec[field] !== undefined);
  return given.map((field) => warning("no-effect", [field], message));
}
