import * as pulumi from "@pulumi/pulumi";
import type { Notice } from "../../core/basics/notices";
import { refuse, under } from "../../core/basics/problems";
import { fieldAt, mapTree } from "../../core/basics/tree";
import { configDigest } from "../../core/compile/contract";
import { hostState } from "../../core/node/from-spec";
import { formatImpact } from "../../core/preview/impact";
import type { Impact } from "../../core/preview/impact";
import { agentOf } from "../../core/rollout/agent";
import { addressOf, parseConnection } from "../../core/rollout/connection";
import type { Connection } from "../../core/rollout/connection";
import { commandConnection } from "../../providers/host/command-connection";
import type { CommandConnection } from "../../providers/host/command-connection";
import { HOST_STATE_VERSION } from "../../providers/host/state";
import { evenIfUnknown, onceKnown } from "../config/node-config";
import { Files } from "../dynamic-resource";
import { explained, showImpact, warnOn } from "../errors";
import { resolveInputs, whenKnown } from "../inputs";
import { commonInputs, impactOn, parseArgs } from "../rollout-inputs";
import { childAliases, formerIdentities, NODE_TYPE, withMove } from "./aliases";
import { hostArgsSchema } from "./flex-node-args";
import type { FlexNodeArgs } from "./flex-node-args";
import { checkHost, describeRemoval, hostSettings, hostWarnings, withHost } from "./host-config";

/** What a fleet needs of each of its hosts. */
export interface Member {
  readonly warnings: pulumi.Output<readonly Notice[]>;
  readonly impact: pulumi.Output<Impact | undefined>;
  /** Resolves when the engine has finished with the host. */
  readonly changedAt: pulumi.Output<string | undefined>;
  readonly onDelete: string;
}

function readConnection(value: unknown, hasAgent: boolean): Connection {
  const connection = under(["connection"], () => parseConnection(mapTree(value, (item) => item)));
  return hasAgent && connection.root !== undefined
    ? refuse("cannot be installed into a root folder", ["agent"])
    : connection;
}

/** Applies a `NodeConfig` to a running host, all or nothing. Destroying it restores the host's own files. */
export class FlexNode extends pulumi.ComponentResource {
  /** The paths that the last change wrote, restored or removed. */
  readonly changed: pulumi.Output<string[]>;
  /** What the last change left out, each with its reason. */
  readonly skipped: pulumi.Output<string[]>;
  /** The host key that the node is held to. A folder has none, and neither has `transport: "openssh"`. */
  readonly hostKey: pulumi.Output<string | undefined>;
  /** What `aks-bootstrap status` shows for a Node that has this host's config. */
  readonly configDigest: pulumi.Output<string>;
  /** @internal */
  readonly member: Member;
  readonly #commandConnection: () => pulumi.Output<CommandConnection>;

  constructor(name: string, args: FlexNodeArgs, given: pulumi.ComponentResourceOptions = {}) {
    const label = `FlexNode "${name}"`;
    const { config, cluster, fleet, connection: rawConnection, movedFrom, unreachable = false, ...own } = args;
    const { nodeName, labels, taints, ...rest } = own;
    // The engine orders only resources that do something, so the files take over the dependencies.
    const { dependsOn, ...opts } = explained(label, () =>
      withMove(given, movedFrom, fleet ? fleet.parent : given.parent),
    );
    super(NODE_TYPE, name, {}, opts);
    const [hasAgent, hasCluster] = [args.agent !== undefined, cluster !== undefined];

    const compiled = withHost(label, config, { nodeName, labels, taints });
    const resolvedConnection = resolveInputs(rawConnection);
    const connection = whenKnown(resolvedConnection, ({ value }) =>
      explained(label, () => readConnection(value, hasAgent)),
    );
    const address = connection.apply((known) =>
      resolvedConnection.then(({ secretPaths }) => {
        const isSecret = secretPaths.some((path) => path.length === 0 || path[0] === "host" || path[0] === "root");
        return isSecret ? pulumi.secret(addressOf(known)) : addressOf(known);
      }),
    );
    const parsed = whenKnown(resolveInputs(rest), (known) => explained(label, () => parseArgs(hostArgsSchema, known)));
    const common = commonInputs({
      ...{ label, compiled, cluster, nodeName, args: parsed },
      nodeOf({ actual }, known) {
        checkHost(actual.spec, known.agent, hasCluster);
        return hostState(actual, hasCluster, known.restart);
      },
      settingsOf: (host, masked) =>
        config.compiled.then(({ compilation }) => hostSettings(host, compilation ?? host, masked)),
    });
    const usesArc = evenIfUnknown(compiled, ({ actual }) => fieldAt(actual.spec, "provisioner", "arc") !== undefined);
    const agent = parsed.actual.apply((known) => usesArc.apply((arc) => known.agent && agentOf(known.agent, arc)));
    const onDelete = describeRemoval(args);

    const files = new Files(
      name,
      {
        ...{ ...common, unreachable, onDelete },
        stateVersion: HOST_STATE_VERSION,
        connection: pulumi.secret(connection),
        agent: hasAgent ? pulumi.secret(agent) : undefined,
        fleet: fleet && fleet.turn.then(() => ({ name: fleet.name, size: fleet.size })),
        config: config.name,
        address: pulumi.output(address),
      },
      { parent: this, dependsOn, aliases: childAliases(formerIdentities(NODE_TYPE, name, opts)) },
    );

    const warnings = parsed.apply(({ actual: known }) =>
      Promise.all([compiled, config.compiled]).then(([host, shared]) =>
        hostWarnings(host, shared, args, known.restart),
      ),
    );
    const impact = impactOn(files, common);
    this.member = { warnings, impact, onDelete, changedAt: files.changedAt };
    // Exporting a resource from a stack copies its enumerable properties into state.
    Object.defineProperty(this, "member", { enumerable: false });
    if (!fleet) {
      warnOn(this, warnings);
      const lines = impact.apply((known) => (known ? [formatImpact(known, "on the host")] : []));
      showImpact(this, label, lines);
    }

    this.configDigest = onceKnown(compiled, ({ actual }) => configDigest(actual.plan, actual.spec.contract));
    this.changed = files.changed;
    this.skipped = files.skipped;
    this.hostKey = pulumi.unsecret(
      connection.apply((known) => files.knownKeys.apply((keys) => keys?.[addressOf(known)])),
    );
    this.#commandConnection = () =>
      files.knownKeys.apply((keys) =>
        connection.apply((known) => explained(label, () => commandConnection(known, keys))),
      );
    // The files hold the outputs already, and storing them here would write the state once more for each host.
    this.registerOutputs();
  }

  /**
   * The `connection` for your own `@pulumi/command` resources on this host, with the pinned host key. It resolves once
   * the host has its config, and is a secret. A folder has none, and neither has `transport: "openssh"`.
   */
  get connection(): pulumi.Output<CommandConnection> {
    return pulumi.secret(this.#commandConnection());
  }
}
