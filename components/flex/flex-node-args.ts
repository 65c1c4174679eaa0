import { z } from "zod";
import { drainSchema } from "../../core/rollout/drain";
import { agentVersion } from "../../machines/agent/version";
import { fields, matching, nonEmpty, seconds, url } from "../../core/spec/fields";
import type { SpecInput } from "../../core/spec/schema";
import { unitName } from "../../core/spec/unit-name";
import type { ConnectionInput } from "../../core/rollout/connection";
import type { ClusterAccess } from "../cluster/access";
import { healthCheckSchema } from "../health-check";
import type { Field } from "../inputs";
import type { NodeConfig } from "../config/node-config";

const digest = matching(/^[\da-f]{64}$/i, "must be a SHA-256 digest in hex").transform((hex) => hex.toLowerCase());

export const hostOptionsSchema = fields({
  /**
   * Units to restart when a file has changed, and again after a rollback.
   * @default none
   */
  restart: z
    .array(unitName("service|socket|timer|path|target|mount", "must be a unit's full name, such as containerd.service"))
    .optional(),
  /**
   * Runs on the node after a change and its restarts. If it fails, the node rolls itself back.
   * @default none
   */
  healthCheck: healthCheckSchema.optional(),
  /**
   * How a Node is drained, by kubectl's rules. It needs `cluster`.
   * @default the drain fails if a pod would lose its local data, or has no controller
   */
  drain: drainSchema.optional(),
  /**
   * The time limit for a change to reboot the host, pass its health check and have the Node Ready. If it runs out, the
   * host undoes the change. It applies to every change with `cluster`, and otherwise only to one that reboots.
   * @default 600
   */
  confirmTimeoutSeconds: seconds().optional(),
  /**
   * Installs the flex agent and joins the host, once; destroying then resets it. Without `cluster` it needs `@pulumi/command`,
   * unless the connection has `transport: "openssh"`.
   * @default the agent is yours to install and start
   */
  agent: fields({
    /**
     * A release of Azure/AKSFlexNode on GitHub, `v0.1.4` or later.
     * @default `url` is used; give one of the two
     */
    version: agentVersion.optional(),
    /**
     * A copy of a release: its `.tar.gz`, or the folder that holds one for each architecture.
     * @default GitHub
     */
    url: url("https").optional(),
    /** The SHA-256 of the release's archive, or one for each architecture. */
    sha256: z.union(
      [
        digest,
        fields({
          /**
           * The digest for x86-64 hosts.
           * @default such a host is refused
           */
          amd64: digest.optional(),
          /**
           * The digest for Arm hosts.
           * @default such a host is refused
           */
          arm64: digest.optional(),
        }),
      ],
      "must be a SHA-256 digest in hex, or {amd64, arm64} with one each",
    ),
    /**
     * How long to wait, after the agent has started, for kubelet to get its certificate.
     * @default 300
     */
    joinTimeoutSeconds: seconds().default(300),
    /**
     * With `rejoin`, a new version of the agent or of Kubernetes drains the host, resets it and joins it again. It needs `cluster`.
     * @default a host that has joined keeps its versions, and the preview warns
     */
    upgrade: z.literal("rejoin", 'must be "rejoin", or left out').optional(),
    /**
     * A bash script to run on this machine before a reset, such as `kubectl drain …` when there is no
     * `cluster`. It finds the host's address in `$AKS_BOOTSTRAP_HOST`. If it fails, nothing is reset.
     * @default none
     */
    beforeReset: nonEmpty.optional(),
  })
    .refine((agent) => (agent.version === undefined) !== (agent.url === undefined), "needs one of version and url")
    .optional(),
});

export type HostOptions = z.output<typeof hostOptionsSchema>;
type HostOptionsInput = z.input<typeof hostOptionsSchema>;
type ContractInput = NonNullable<SpecInput["contract"]>;

/** What is the same for every host of a fleet. */
export type FlexSharedArgs = { readonly [Key in keyof HostOptionsInput]: Field<HostOptionsInput[Key]> } & {
  /** What the host is given. With a contract, its provisioner must be named: `flex` or `custom`. */
  readonly config: NodeConfig;
  /**
   * The cluster of the host's Node, which is then drained, waited for and labelled. It needs `@kubernetes/client-node`.
   * @default the cluster is not contacted
   */
  readonly cluster?: ClusterAccess;
  /** @internal */
  readonly fleet?: { readonly name: string; readonly removedAtOnce: number };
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
}

/** The arguments of a `FlexNode`. */
export type FlexNodeArgs = FlexSharedArgs & FlexHost;
