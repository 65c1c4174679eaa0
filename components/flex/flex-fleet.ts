import * as pulumi from "@pulumi/pulumi";
import { refuse } from "../../core/basics/problems";
import { isRecord } from "../../core/basics/tree";
import { childAliases, formerIdentities } from "./aliases";
import { explained } from "../errors";
import { showFleetNotices } from "./notices";
import { FlexNode } from "./flex-node";
import type { FlexConnection, FlexHost, FlexSharedArgs } from "./flex-node-args";
import { planWaves } from "../../rollout/waves";

const TYPE = "aks-bootstrap:index:FlexFleet";

/** One host of a fleet. */
export interface FleetHost extends FlexHost {
  /**
   * The name that this host had in `hosts` before, so that a rename leaves its files alone.
   * @default none
   */
  readonly formerName?: string;
}

/** The arguments of a `FlexFleet`. */
export type FlexFleetArgs = FlexSharedArgs & {
  /** The hosts by name, in the order that a change reaches them: each a connection, or an object with `connection` and the host's own settings. */
  readonly hosts: Readonly<Record<string, FlexConnection | FleetHost>>;
  /**
   * How many of the first hosts must take a change before any other gets it.
   * @default 1
   */
  readonly canary?: number;
  /**
   * How many hosts may be changing at once: a number, or a percentage of those reachable, rounded down to at least 1.
   * @default 1
   */
  readonly maxUnavailable?: number | `${number}%`;
};

function isHost(entry: FlexConnection | FleetHost): entry is FleetHost {
  return isRecord(entry) && "connection" in entry;
}

/** Two kubelets under one name would fight over one Node. */
function checkNodeNames(hosts: readonly [string, FleetHost][]): void {
  const owners = new Map<unknown, string>();
  for (const [key, { nodeName }] of hosts.filter(([, host]) => host.nodeName !== undefined)) {
    const owner = owners.get(nodeName);
    if (owner !== undefined)
      refuse(`is also the nodeName of ${owner}; give each host its own`, ["hosts", key, "nodeName"]);
    owners.set(nodeName, key);
  }
}

/** `FlexNode`s that take a change in order: a canary, then waves. A failure stops the later waves. */
export class FlexFleet extends pulumi.ComponentResource {
  /** The nodes, by their names in `hosts`. */
  readonly nodes: Readonly<Record<string, FlexNode>>;
  /** The hosts' names, wave by wave. Unreachable hosts are in none. */
  readonly waves: readonly (readonly string[])[];

  constructor(name: string, args: FlexFleetArgs, opts: pulumi.ComponentResourceOptions = {}) {
    super(TYPE, name, {}, opts);
    const { hosts: entries, canary = 1, maxUnavailable = 1, ...shared } = args;
    const hosts = Object.entries(entries).map(([key, entry]): [string, FleetHost] => [
      key,
      isHost(entry) ? entry : { connection: entry },
    ]);
    const reachable = hosts.filter(([, host]) => !host.unreachable).map(([key]) => key);
    this.waves = explained(`FlexFleet "${name}"`, () => planWaves(reachable, canary, maxUnavailable));

    explained(`FlexFleet "${name}"`, () => checkNodeNames(hosts));

    // A percentage would make each host's state depend on how many others there are.
    const fleet = { name, removedAtOnce: typeof maxUnavailable === "number" ? maxUnavailable : 1 };
    const nodes = new Map<string, FlexNode>();
    const former = formerIdentities(TYPE, name, opts);
    for (const [key, { formerName, ...host }] of hosts) {
      const previous = this.waves[this.waves.findIndex((wave) => wave.includes(key)) - 1] ?? [];
      const dependsOn = previous.flatMap((earlier) => nodes.get(earlier) ?? []);
      const renamed = formerName === undefined ? [] : [{ name: `${name}-${formerName}` }];
      const aliases = [...renamed, ...childAliases(former, `-${formerName ?? key}`)];
      nodes.set(
        key,
        new FlexNode(`${name}-${key}`, { ...shared, ...host, fleet }, { parent: this, dependsOn, aliases }),
      );
    }
    this.nodes = Object.fromEntries(nodes);
    showFleetNotices(this, `FlexFleet "${name}"`, this.nodes, this.waves);
    this.registerOutputs();
  }
}
