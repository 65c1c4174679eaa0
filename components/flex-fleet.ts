import * as pulumi from "@pulumi/pulumi";
import { isRecord } from "../core/tree";
import { explained } from "./errors";
import { FlexNode } from "./flex-node";
import type { FlexConnection, FlexHost, FlexSharedArgs } from "./flex-node-args";
import { planWaves } from "./waves";

/** The arguments of a `FlexFleet`. */
export type FlexFleetArgs = FlexSharedArgs & {
  /** The hosts by name, in the order that a change reaches them: each a connection, or a host with more to say. */
  readonly hosts: Readonly<Record<string, FlexConnection | FlexHost>>;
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

function isHost(entry: FlexConnection | FlexHost): entry is FlexHost {
  return isRecord(entry) && "connection" in entry;
}

/** `FlexNode`s that take a change in order: a canary, then waves. A failure stops the later waves. */
export class FlexFleet extends pulumi.ComponentResource {
  /** The nodes, by their names in `hosts`. */
  readonly nodes: Readonly<Record<string, FlexNode>>;
  /** The hosts' names, wave by wave. Unreachable hosts are in none. */
  readonly waves: readonly (readonly string[])[];

  constructor(name: string, args: FlexFleetArgs, opts?: pulumi.ComponentResourceOptions) {
    super("aks-bootstrap:index:FlexFleet", name, {}, opts);
    const { hosts: entries, canary = 1, maxUnavailable = 1, ...shared } = args;
    const hosts = Object.entries(entries).map(([key, entry]): [string, FlexHost] => [
      key,
      isHost(entry) ? entry : { connection: entry },
    ]);
    const reachable = hosts.filter(([, host]) => !host.unreachable).map(([key]) => key);
    this.waves = explained(`FlexFleet "${name}"`, () => planWaves(reachable, canary, maxUnavailable));

    const nodes = new Map<string, FlexNode>();
    for (const [key, host] of hosts) {
      const previous = this.waves[this.waves.findIndex((wave) => wave.includes(key)) - 1] ?? [];
      const dependsOn = previous.flatMap((earlier) => nodes.get(earlier) ?? []);
      nodes.set(key, new FlexNode(`${name}-${key}`, { ...shared, ...host }, { parent: this, dependsOn }));
    }
    this.nodes = Object.fromEntries(nodes);
    this.registerOutputs();
  }
}
