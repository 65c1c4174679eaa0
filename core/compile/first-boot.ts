// Checks that apply only to a first boot.
import { usesIgnition } from "../basics/distros";
import { problemIf } from "../basics/problems";
import type { Findings, Problem } from "../basics/problems";
import type { FileSpec } from "../spec/files";
import type { CompiledSpec } from "./compile";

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
  const each = (test: (file: FileSpec) => boolean, key: keyof FileSpec, message: string): Problem[] =>
    files.flatMap((file, index) => problemIf(test(file), ["files", index, key], message));
  const isInHome = ({ path }: FileSpec): boolean => path.startsWith(`/home/${account}/`);
  return {
    problems: [
      ...each(
        isInHome,
        "path",
        `is written before the account ${account} is made, whose home would then be root's; write it ${way}`,
      ),
      ...each(
        (file) => !isInHome(file) && file.owner?.split(":")[0] === account,
        "owner",
        `does not exist yet at a first boot; write the file ${way}`,
      ),
    ],
    warnings: [
      ...Object.entries({ files, units }).flatMap(([field, list]) =>
        list.flatMap(({ onChange }, index) =>
          problemIf(
            onChange?.reboot,
            [field, index, "onChange", "reboot"],
            "is not done at a first boot, so on a new node this file takes effect only after a later reboot",
          ),
        ),
      ),
      ...each(
        (file) => /^\/home\/[^/]+\//.test(file.path) && !isInHome(file) && file.owner === undefined,
        "path",
        `is written before new accounts are made. Unless the image has this one, its home will be root's; write it ${way}`,
      ),
      ...each(
        ({ path }) => path.startsWith("/mnt/"),
        "path",
        "may be hidden at a first boot, because Azure's temporary disk is mounted under /mnt afterwards; use another folder",
      ),
    ],
  };
}

/** Only custom data carries these. */
export function findFirstBootOnly({ spec }: CompiledSpec): Problem[] {
  return (["cloudConfig", "ignition"] as const).flatMap((field) =>
    problemIf(
      spec[field] !== undefined,
      [field],
      "has no effect here, because only a first boot from custom data reads it",
    ),
  );
}
