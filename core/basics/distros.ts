/** The distros of AKS images, each with its name in a hotfix package. */
export const PACKAGE_NAMES = {
  ubuntu: "ubuntu",
  azurelinux: "mariner",
  osguard: "azlosguard",
  acl: "acl",
  flatcar: "flatcar",
} as const;

export type AksDistro = keyof typeof PACKAGE_NAMES;
/** An operating system; `other` is any Linux with systemd. */
export type Distro = AksDistro | "other";

export const AKS_DISTROS = ["ubuntu", "azurelinux", "osguard", "acl", "flatcar"] as const satisfies AksDistro[];
export const DISTRO_ALIASES = ["mariner", "azlosguard"] as const;

export function resolveAlias<T extends Distro>(name: T | (typeof DISTRO_ALIASES)[number]): T | AksDistro {
  if (name === "mariner") return "azurelinux";
  return name === "azlosguard" ? "osguard" : name;
}

export function hasReadOnlyUsr(distro: Distro): boolean {
  return distro === "osguard" || usesIgnition(distro);
}

export function usesIgnition(distro: Distro): boolean {
  return distro === "flatcar" || distro === "acl";
}
