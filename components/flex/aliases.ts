// A refused rename leaves the new component in state, and then the engine no longer passes an alias
// that is added afterwards down to its children. So the children are given theirs outright.
import * as pulumi from "@pulumi/pulumi";
import { nameInUrn } from "../../providers/properties";

export interface FormerIdentity {
  readonly name: string;
  readonly urn: string;
}

/** What the component was called under each of its aliases. */
export function formerIdentities(
  type: string,
  name: string,
  { aliases = [], parent }: pulumi.ComponentResourceOptions,
): pulumi.Output<FormerIdentity>[] {
  return aliases.map((alias) =>
    pulumi
      .output(alias)
      .apply((known) =>
        typeof known === "string"
          ? pulumi.output(known)
          : pulumi.createUrn(known.name ?? name, known.type ?? type, "parent" in known ? known.parent : parent),
      )
      .apply((urn) => ({ urn, name: nameInUrn(urn) })),
  );
}

export function childAliases(former: readonly pulumi.Output<FormerIdentity>[], suffix: string = ""): pulumi.Alias[] {
  return former.map(({ name, urn }) => ({ name: pulumi.interpolate`${name}${suffix}`, parent: urn }));
}
