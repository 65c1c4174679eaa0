// The types of our dynamic resources, and their URNs. Each is the child of a component, its owner, and has its name.

/** By the last word of a type, where its provider is in the installed package. Stored state names these. */
export const PROVIDER_EXPORTS = { Files: "", Hosts: ".fleet", Instances: ".pool", Token: ".token" } as const;

export type ResourceKind = keyof typeof PROVIDER_EXPORTS;

export function typeOf(kind: ResourceKind): string {
  return `pulumi-nodejs:dynamic/aks-bootstrap:${kind}`;
}

/** A resource's own name, which is the last part of its URN and may itself hold `::`. */
export function nameInUrn(urn: string): string {
  return urn.split("::").slice(3).join("::");
}

/** Such as `FlexNode "edge-1"`. A stored owner that is no URN is such a label already. */
export function labelOf(owner: string): string {
  const type = owner.split("::")[2]?.split(":").at(-1);
  return owner.startsWith("urn:") ? `${type ?? ""} "${nameInUrn(owner)}"` : owner;
}

export function urnOf(kind: ResourceKind, owner: string): string {
  const [stack = "", project = "", type = ""] = owner.split("::");
  return owner.startsWith("urn:") ? [stack, project, `${type}$${typeOf(kind)}`, nameInUrn(owner)].join("::") : "";
}
