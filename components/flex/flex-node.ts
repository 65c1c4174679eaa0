import * as pulumi from "@pulumi/pulumi";
import { refuse, under } from "../../core/basics/problems";
import { fieldAt, mapTree } from "../../core/basics/tree";
import { configDigest } from "../../core/compile/identity";
import { addressOf, parseConnection, usesOpenSsh } from "../../core/rollout/connection";
import type { Connection, SshConnection } from "../../core/rollout/connection";
import { STATE_VERSION } from "../../providers/state";
import { childAliases, formerIdentities } from "./aliases";
import { showHostNotices } from "./notices";
import type { HostNotices } from "./notices";
import { kubeconfigOf } from "../cluster/access";
import { clusterInput } from "./cluster-input";
import { explained } from "../errors";
import type { FlexNodeArgs } from "./flex-node-args";
import { checkProvisioner, parseHostOptions, secretInputs } from "./host-plan";
import { showHostSettings } from "./host-settings";
import { hostWarnings } from "./host-warnings";
import { impactOn, newImpactFile } from "../impact";
import { resolveInputs, whenKnown } from "../inputs";
import { join, joinOf, releaseOf } from "./join";
import { NodeFiles } from "./node-files";
import { withHost } from "./host-config";
import { onceKnown, evenIfUnknown } from "../config/compiled-config";

const TYPE = "aks-bootstrap:index:FlexNode";

function readConnection(value: unknown, hasAgent: boolean, joinsByCommand: boolean): Connection {
  const connection = under(["connection"], () => parseConnection(mapTree(value, (item) => item)));
  if (joinsByCommand && usesOpenSsh(connection)) {
    refuse(
      'decides which resources join the host, so with agent it must be a plain "openssh", outside any Output or secret',
      ["connection", "transport"],
    );
  }
  return hasAgent && connection.root !== undefined
    ? refuse("cannot be installed into a root folder", ["agent"])
    : connection;
}

function requireSsh(connection: Connection): SshConnection {
  return "host" in connection ? connection : refuse("needs an SSH connection", ["agent"]);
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
  readonly notices: HostNotices;

  constructor(name: string, args: FlexNodeArgs, opts: pulumi.ComponentResourceOptions = {}) {
    // The engine orders only resources that do something, so the files take over the dependencies.
    const { dependsOn, ...own } = opts;
    super(TYPE, name, {}, own);
    const label = `FlexNode "${name}"`;
    const {
      config,
      cluster,
      fleet,
      connection: rawConnection,
      nodeName,
      labels,
      taints,
      unreachable = false,
      ...rawOptions
    } = args;
    const hasAgent = args.agent !== undefined;
    // With a cluster the join is a step of the rollout, and @pulumi/command cannot use the system's ssh.
    const joinsByCommand = hasAgent && !cluster && !usesOpenSsh(rawConnection);

    const compiled = withHost(label, config, { nodeName, labels, taints }).then((spec) => {
      explained(label, () => spec.compilation && checkProvisioner(spec.compilation.actual.spec, hasAgent));
      return spec;
    });
    const resolvedConnection = resolveInputs(rawConnection);
    const connection = whenKnown(resolvedConnection, ({ value }) =>
      explained(label, () => readConnection(value, hasAgent, joinsByCommand)),
    );
    const parsed = whenKnown(resolveInputs(rawOptions), (known) =>
      explained(label, () => parseHostOptions(known, cluster !== undefined)),
    );
    const options = parsed.actual;
    const hidden = parsed.apply((known) =>
      onceKnown(compiled, (compilation) => explained(label, () => secretInputs(compilation, known))),
    );
    const draft = parsed.apply((known) =>
      evenIfUnknown(compiled, (compilation) => explained(label, () => secretInputs(compilation, known))),
    );
    const settings = parsed.apply((known) =>
      evenIfUnknown(compiled, (own) =>
        config.compiled.then(({ compilation: shared }) => showHostSettings(own, shared ?? own, known)),
      ),
    );
    const impactFile = newImpactFile();
    const address = connection.apply((known) =>
      resolvedConnection.then(({ secretPaths }) => {
        const isSecret = secretPaths.some((path) => path.length === 0 || path[0] === "host" || path[0] === "root");
        return isSecret ? pulumi.secret(addressOf(known)) : addressOf(known);
      }),
    );

    const usesArc = evenIfUnknown(compiled, ({ actual }) => fieldAt(actual.spec, "provisioner", "arc") !== undefined);

    const files = new NodeFiles(
      name,
      {
        stateVersion: STATE_VERSION,
        // The URN is unique. It is passed as a promise, because a dependency on the component would be a cycle.
        owner: new Promise((resolve) => this.urn.apply((urn) => resolve(urn.replace(/\p{Cc}/gu, " ")))),
        unreachable,
        connection: pulumi.secret(connection),
        plan: pulumi.secret(hidden.plan),
        redact: pulumi.secret(hidden.redact),
        agent: hasAgent
          ? pulumi.secret(
              pulumi.all([options, usesArc]).apply(
                ([{ agent }, arc]) =>
                  agent && {
                    beforeReset: agent.beforeReset,
                    release: releaseOf(agent),
                    join: joinsByCommand ? undefined : joinOf(agent, arc),
                  },
              ),
            )
          : undefined,
        cluster: cluster && clusterInput(kubeconfigOf(label, cluster), { compiled, options, nodeName, fleet }),
        confirmTimeoutSeconds: args.confirmTimeoutSeconds === undefined ? undefined : options.confirmTimeoutSeconds,
        config: config.name,
        address: pulumi.output(address),
        settings,
        thisRun: { impactFile, draft: impactFile && pulumi.secret(draft.plan), sources: draft.sources },
      },
      { parent: this, dependsOn, aliases: childAliases(formerIdentities(TYPE, name, opts)) },
    );
    if (joinsByCommand && !unreachable) {
      const agent = options.apply(
        (known) => known.agent ?? explained(label, () => refuse("is undefined; leave it out", ["agent"])),
      );
      const joining = pulumi.all([agent, usesArc]).apply(([known, arc]) => joinOf(known, arc));
      join(`${name}-join`, joining, connection.apply(requireSsh), files, this);
    }
    const sharedWarnings = config.compiled.then(({ compilation }) => compilation?.actual.warnings ?? []);
    const warnings = parsed.apply((known) =>
      Promise.all([compiled, sharedWarnings]).then(([{ compilation }, shared]) =>
        compilation ? hostWarnings(compilation.actual, shared, known, nodeName !== undefined) : [],
      ),
    );
    this.notices = { warnings, impact: impactOn(files, impactFile) };
    // Exporting a resource from a stack copies its enumerable properties into state.
    Object.defineProperty(this, "notices", { enumerable: false });
    if (!fleet) showHostNotices(this, label, this.notices);

    this.configDigest = onceKnown(compiled, ({ actual }) => configDigest(actual.plan));
    this.changed = files.changed;
    this.skipped = files.skipped;
    this.hostKey = pulumi.unsecret(
      connection.apply((known) => files.knownKeys.apply((keys) => keys?.[addressOf(known)])),
    );
    // The files hold the outputs already, and storing them here would write the state once more for each host.
    this.registerOutputs();
  }
}
