// The step that joins a host, once its files are in place.
import type { types } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import { refuse } from "../../core/basics/problems";
import { splitQuery } from "../../core/basics/urls";
import { joinScript } from "../../machines/agent/scripts";
import type { Join } from "../../machines/agent/scripts";
import { addressOf, shellOf } from "../../core/rollout/connection";
import type { BuiltinConnection, Hop, SshConnection } from "../../core/rollout/connection";
import { readPrivateKey } from "../../machines/ssh/private-key";
import { proxyKeyName } from "../../machines/ssh/builtin";
import type { KnownKeys } from "../../machines/ssh/builtin";
import type { HostOptions } from "./flex-node-args";
import type { NodeFiles } from "./node-files";
import { loadCommand } from "../peers";

export type Agent = NonNullable<HostOptions["agent"]>;

export function joinOf({ version = "", url, sha256, joinTimeoutSeconds }: Agent, usesArc: boolean): Join {
  const location = url ?? `https://github.com/Azure/AKSFlexNode/releases/download/${version}`;
  const { base, query = "" } = splitQuery(location);
  const archive = /\.t(ar\.)?gz$/.test(base) ? base : `${base}/aks-flex-node-linux-{arch}.tar.gz`;
  const digests = typeof sha256 === "string" ? { amd64: sha256, arm64: sha256 } : sha256;
  return { url: archive + query, ...digests, timeoutSeconds: joinTimeoutSeconds, usesArc };
}

/** Tells one release of the agent from another, wherever it is downloaded from. */
export function releaseOf({ version = "", sha256 }: Agent): string {
  return typeof sha256 === "string" ? sha256 : (sha256.amd64 ?? sha256.arm64 ?? version);
}

function requireBuiltin(connection: SshConnection): BuiltinConnection {
  return "transport" in connection
    ? refuse("cannot be used by @pulumi/command", ["connection", "transport"])
    : connection;
}

/** A key that cannot be read is passed on as it is: the files' resource has reported that already. */
function withReadableKey(hop: Hop): Hop {
  const key = hop.privateKey ? readPrivateKey(hop.privateKey, hop.privateKeyPassword) : undefined;
  return key === undefined || key instanceof Error ? hop : { ...hop, ...key };
}

/** @pulumi/command ignores host keys unless it is given one, so it gets those that we saw. */
function commandConnection(connection: BuiltinConnection, keys: KnownKeys = {}): types.input.remote.ConnectionArgs {
  const { proxy, sudo: _sudo, connectTimeoutSeconds: _timeout, root: _root, ...hop } = connection;
  return {
    ...withReadableKey(hop),
    hostKey: keys[addressOf(hop)],
    proxy: proxy && { ...withReadableKey(proxy), hostKey: keys[proxyKeyName(proxy)] },
  };
}

/**
 * Any change runs the script again, and it does nothing on a joined host. There is no `delete`: destroying the
 * FlexNode resets its agent, but replacing or dropping this step does not.
 */
export function join(
  name: string,
  settings: pulumi.Output<Join>,
  connection: pulumi.Output<SshConnection>,
  files: NodeFiles,
  parent: pulumi.Resource,
): void {
  const builtin = connection.apply(requireBuiltin);
  const shell = pulumi.unsecret(builtin.apply(shellOf));
  new (loadCommand().remote.Command)(
    name,
    {
      connection: pulumi.secret(builtin.apply((ssh) => files.knownKeys.apply((keys) => commandConnection(ssh, keys)))),
      create: shell,
      update: shell,
      stdin: pulumi.secret(settings.apply((known) => files.installation.apply((id) => joinScript(known, id)))),
      addPreviousOutputInEnv: false,
    },
    { parent, dependsOn: [files], additionalSecretOutputs: ["connection", "stdin"] },
  );
}
