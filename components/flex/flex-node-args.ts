import type * as pulumi from "@pulumi/pulumi";
import { z } from "zod";
import { agentArgsSchema } from "../../core/rollout/agent";
import type { ConnectionInput } from "../../core/rollout/connection";
import { policySchema } from "../../core/rollout/policy";
import type { PolicyInput } from "../../core/rollout/policy";
import { fields } from "../../core/spec/fields";
import type { SpecInput } from "../../core/spec/schema";
import { unitName } from "../../core/spec/units";
import type { ClusterAccess } from "../cluster/access";
import type { NodeConfig } from "../config/node-config";
import type { Field, Fields } from "../inputs";
import type { Place } from "./aliases";

const ownSchema = fields({
  /**
   * Units to restart when a file has changed, and again after a rollback.
   * @default none
   */
  restart: z
    .array(unitName("service|socket|timer|path|target|mount", "must be a unit's full name, such as containerd.service"))
    .optional(),
  /**
   * Installs the flex agent and joins the host, once; destroying then resets it.
   * @default the agent is yours to install and start
   */
  agent: agentArgsSchema.optional(),
});

export const hostArgsSchema = policySchema.extend(ownSchema.shape);

export type HostArgs = z.output<typeof hostArgsSchema>;
type ContractInput = NonNullable<SpecInput["contract"]>;

/** What is the same for every host of a fleet. */
export type FlexSharedArgs = Fields<z.input<typeof ownSchema>> &
  Fields<Omit<PolicyInput, "canary" | "maxUnavailable">> & {
    /** What the host is given. With a contract, its provisioner must be named: `flex` or `custom`. */
    readonly config: NodeConfig;
    /**
     * The cluster of the host's Node, which is then drained, waited for and labelled.
     * @default the cluster is not contacted
     */
    readonly cluster?: ClusterAccess;
    /** @internal */
    readonly fleet?: {
      readonly name: string;
      readonly size: number;
      readonly parent?: pulumi.Resource;
      readonly turn: Promise<void>;
    };
  };

/** An SSH connection, or `{ root }` for a folder on this machine. Any value may be an Output. */
export type FlexConnection = Field<ConnectionInput>;

/** One host. */
export interface FlexHost {
  /** How to reach it: the SSH fields of `@pulumi/command`, or `{ root }` for a folder on this machine. */
  readonly connection: FlexConnection;
  /**
   * The name of this host's Node in Kubernetes. The host joins under it, and `cluster` looks for it.
   * @default the host's own name, in lower case
   */
  readonly nodeName?: Field<string>;
  /**
   * Labels for this host alone, merged over the contract's.
   * @default none
   */
  readonly labels?: Field<ContractInput["labels"]>;
  /**
   * Taints for this host alone, added to the contract's.
   * @default none
   */
  readonly taints?: Field<ContractInput["taints"]>;
  /**
   * If true, the host is never contacted. Changes wait until this is unset, and a destroy only removes it from state.
   * It takes effect once `pulumi up` has stored it.
   * @default false
   */
  readonly unreachable?: boolean;
  /**
   * Where the host was before: in a fleet, or a `FlexNode` of its own. The move then leaves it untouched.
   * @default none
   */
  readonly movedFrom?: Place;
}

/** The arguments of a `FlexNode`. */
export type FlexNodeArgs = FlexSharedArgs & FlexHost;
