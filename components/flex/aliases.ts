// Tells the engine what a host or a fleet was called before.
import * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { memoiseFor } from "../../core/basics/memoise";
import { under } from "../../core/basics/problems";
import { parse } from "../../core/input/validate";
import { fields, nonEmpty } from "../../core/spec/fields";
import { nameInUrn } from "../../providers/names";

export const NODE_TYPE: string = "aks-bootstrap:index:FlexNode";
export const FLEET_TYPE: string = "aks-bootstrap:index:FlexFleet";

const placeSchema = fields({
  /**
   * The name of the fleet that the host was in.
   * @default it was a `FlexNode`
   */
  fleet: nonEmpty.optional(),
  /** Its name in that fleet's `hosts`, or the `FlexNode`'s. */
  name: nonEmpty,
});

export type Place = z.input<typeof placeSchema>;

/** One process may run several programs, as the Automation API does. */
const placesLeftIn = memoiseFor((_stack: object): Place[] => []);

function placesLeft(): Place[] {
  return placesLeftIn(pulumi.runtime.getStackResource() ?? placeSchema);
}

/** The names in `fleet` from which hosts of this program say that they have moved. */
export function movedOutOf(fleet: string): string[] {
  return placesLeft()
    .flatMap((place) => (place.fleet === fleet ? place.name : []))
    .sort();
}

/** Adds the alias for a host's earlier place, which is taken to have had the same `parent`. */
export function withMove(
  opts: pulumi.ComponentResourceOptions,
  movedFrom: Place | undefined,
  parent: pulumi.Resource | undefined,
): pulumi.ComponentResourceOptions {
  if (movedFrom === undefined) return opts;
  const { fleet, name } = under(["movedFrom"], () => parse(placeSchema, movedFrom));
  placesLeft().push({ fleet, name });
  const urn =
    fleet === undefined
      ? pulumi.createUrn(name, NODE_TYPE, parent)
      : pulumi.createUrn(`${fleet}-${name}`, NODE_TYPE, pulumi.createUrn(fleet, FLEET_TYPE, parent));
  return { ...opts, aliases: [...(opts.aliases ?? []), urn] };
}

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

/** A refused rename leaves the new component in state, and the engine then passes no later alias on to its children. */
export function childAliases(former: readonly pulumi.Output<FormerIdentity>[], suffix: string = ""): pulumi.Alias[] {
  return former.map(({ name, urn }) => ({ name: pulumi.interpolate`${name}${suffix}`, parent: urn }));
}
