import { isDeepStrictEqual } from "node:util";
import * as pulumi from "@pulumi/pulumi";
import { warningIf } from "../../core/basics/notices";
import type { Notice } from "../../core/basics/notices";
import { refuse } from "../../core/basics/problems";
import type { FieldPath } from "../../core/basics/problems";
import { isList, isRecord } from "../../core/basics/tree";
import { counted } from "../../core/basics/words";
import { parse } from "../../core/input/validate";
import { formatImpact } from "../../core/preview/impact";
import type { Impact } from "../../core/preview/impact";
import { describePace, paceOf, policySchema } from "../../core/rollout/policy";
import type { Pace, PolicyInput } from "../../core/rollout/policy";
import { Scheduler } from "../../providers/fleet";
import { Hosts } from "../dynamic-resource";
import { explained, showImpact, warnOn } from "../errors";
import { resolveInputs } from "../inputs";
import { childAliases, FLEET_TYPE, formerIdentities, movedOutOf } from "./aliases";
import { FlexNode } from "./flex-node";
import type { Member } from "./flex-node";
import type { FlexConnection, FlexHost, FlexSharedArgs } from "./flex-node-args";

/** One host of a fleet. */
export interface FleetHost extends FlexHost {
  /**
   * The name that this host had in `hosts` before. It is short for `movedFrom` with this fleet's own name.
   * @default none
   */
  readonly formerName?: string;
}

/** The arguments of a `FlexFleet`. */
export type FlexFleetArgs = FlexSharedArgs &
  Readonly<Pick<PolicyInput, "canary" | "maxUnavailable">> & {
    /**
     * The hosts, in the order that a change reaches them: a map by name, or a list in which each has its `name`. Each
     * is a connection, or an object with `connection` and the host's own settings.
     */
    readonly hosts:
      | Readonly<Record<string, FlexConnection | FleetHost>>
      | readonly ((FlexConnection | FleetHost) & {
          /** The host's name in the fleet, as plain text. */
          readonly name: string;
        })[];
  };

type NamedHost = FleetHost & { readonly name: string; readonly field: FieldPath };

const HOSTS_NAMED = 2;
const REORDERED =
  "has names that are whole numbers, which JavaScript puts first and in numeric order, whatever order they were " +
  'written in. To keep your order, give hosts as a list: [{ name: "20", … }, { name: "3", … }]';

function asHost(entry: FlexConnection | FleetHost): FleetHost {
  const isHost = (each: typeof entry): each is FleetHost => isRecord(each) && "connection" in each;
  return isHost(entry) ? entry : { connection: entry };
}

function readHosts(given: FlexFleetArgs["hosts"]): NamedHost[] {
  if (!isList(given) && !isRecord(given))
    refuse("must be a list or a map, and not an Output, since it decides which resources exist", ["hosts"]);
  const hosts = isList(given)
    ? given.map((entry, index) => {
        const field = ["hosts", index];
        if (!isRecord(entry) || typeof entry.name !== "string" || entry.name === "")
          refuse("is required, as plain text", [...field, "name"]);
        const { name, ...rest } = entry;
        return { ...asHost(rest), name, field };
      })
    : Object.entries(given).map(([name, entry]) => ({ ...asHost(entry), name, field: ["hosts", name] }));
  // Two kubelets under one name would fight over one Node.
  for (const key of ["name", "nodeName"] as const) {
    const owners = new Map<unknown, string>();
    for (const host of hosts.filter((each) => each[key] !== undefined)) {
      const owner = owners.get(host[key]);
      if (owner !== undefined)
        refuse(`is also the ${key} of ${key === "name" ? "an earlier host" : owner}; give each host its own`, [
          ...host.field,
          key,
        ]);
      owners.set(host[key], host.name);
    }
  }
  return hosts;
}

function wavesOf(names: readonly string[], { canary, budget }: Pace): string[][] {
  return [names.slice(0, canary), names.slice(canary)].flatMap((part) =>
    Array.from({ length: Math.ceil(part.length / budget) }, (_, index) =>
      part.slice(index * budget, (index + 1) * budget),
    ),
  );
}

/** One line for all the hosts that get the same. */
function sumUp(names: readonly string[], impacts: readonly (Impact | undefined)[], { canary, budget }: Pace): string[] {
  const groups = new Map<string, { impact: Impact; hosts: string[] }>();
  for (const [index, name] of names.entries()) {
    const impact = impacts[index];
    if (!impact) continue;
    const key = formatImpact(impact, "");
    groups.set(key, { impact, hosts: [...(groups.get(key)?.hosts ?? []), name] });
  }
  return Array.from(groups.values(), ({ impact, hosts }) => {
    const which = hosts.length > HOSTS_NAMED ? counted(hosts.length, "host") : hosts.join(" and ");
    const atOnce = Math.min(budget, Math.max(1, hosts.length - canary));
    return formatImpact(impact, hosts.length > 1 ? `on ${which}, ${describePace(canary, atOnce)}` : `on ${which}`);
  });
}

/** What holds for every host is said once, on the fleet. */
function warnOnce(fleet: pulumi.Resource, members: readonly (Member & { readonly node: FlexNode })[]): void {
  const has = (list: readonly Notice[], warning: Notice): boolean =>
    list.some((each) => isDeepStrictEqual(each, warning));
  const lists = pulumi.all(members.map(({ warnings }) => warnings));
  const shared = lists.apply((all) => all[0]?.filter((warning) => all.every((list) => has(list, warning))) ?? []);
  warnOn(fleet, shared);
  for (const { node, warnings } of members) {
    const own = pulumi.all([warnings, shared]).apply(([all, said]) => all.filter((each) => !has(said, each)));
    warnOn(node, own);
  }
}

/** `FlexNode`s that take a change in order: first the canaries, then a few at a time. A failure starts no further host. */
export class FlexFleet extends pulumi.ComponentResource {
  /** The nodes, by their names in `hosts`. */
  readonly nodes: Readonly<Record<string, FlexNode>>;
  /** The hosts' names, in the groups that may be changing together if all of them change. Unreachable hosts are in none. */
  readonly waves: readonly (readonly string[])[];

  constructor(name: string, args: FlexFleetArgs, opts: pulumi.ComponentResourceOptions = {}) {
    super(FLEET_TYPE, name, {}, opts);
    const label = `FlexFleet "${name}"`;
    const { hosts: given, ...shared } = args;
    const hosts = explained(label, () => readHosts(given));
    const reachable = hosts.flatMap((host) => (host.unreachable ? [] : host.name));
    const { canary, maxUnavailable } = args;
    const policy = explained(label, () => parse(policySchema, { canary, maxUnavailable }));
    const pace = paceOf(policy, reachable.length);
    const former = formerIdentities(FLEET_TYPE, name, opts);
    const startedAt = new Date().toISOString();

    // The engine takes resources as they come, and has only so many workers. So each host is registered in its turn,
    // and none has to depend on another. Every host gets its turn, even after a failure, or the engine would delete it:
    // it is the provider that leaves it alone.
    const turns = new Scheduler();
    const members = hosts.map(({ name: key, field: _field, formerName, ...host }) => {
      let startTurn = (): void => undefined;
      const turn = new Promise<void>((resolve) => (startTurn = resolve));
      if (pulumi.runtime.isDryRun()) startTurn();
      const fleet = { name, size: reachable.length, parent: opts.parent, turn };
      const movedFrom = host.movedFrom ?? (formerName === undefined ? undefined : { fleet: name, name: formerName });
      const aliases = childAliases(former, `-${formerName ?? key}`);
      const node = new FlexNode(`${name}-${key}`, { ...shared, ...host, movedFrom, fleet }, { parent: this, aliases });
      const { member } = node;
      const finished = turns.run(pace, () => {
        startTurn();
        const changedAt = resolveInputs(member.changedAt).catch(() => undefined);
        return changedAt.then((time) => ({ hasChanged: typeof time?.value === "string" && time.value >= startedAt }));
      });
      return { ...member, key, node, finished };
    });

    // It comes last, so that it goes on naming a host until an update has got as far as removing it.
    const moved = Promise.all(members.map(({ finished }) => finished)).then(() => movedOutOf(name));
    const onDelete = Object.fromEntries(members.map((member) => [member.key, member.onDelete]));
    new Hosts(name, { stateVersion: 1, hosts: onDelete, moved }, { parent: this, aliases: childAliases(former) });

    const isReordered = !isList(given) && hosts.length > 1 && hosts.some((host) => /^(0|[1-9]\d*)$/.test(host.name));
    warnOn(this, pulumi.output(warningIf(isReordered, "host-order", ["hosts"], REORDERED)));
    warnOnce(this, members);
    const names = members.map(({ key }) => key);
    const lines = pulumi.all(members.map(({ impact }) => impact)).apply((impacts) => sumUp(names, impacts, pace));
    showImpact(this, label, lines);
    this.nodes = Object.fromEntries(members.map(({ key, node }) => [key, node]));
    this.waves = wavesOf(reachable, pace);
    this.registerOutputs();
  }
}
