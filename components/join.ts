// The step that joins a host, once its files are in place.
import type { types } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import { joinScript } from "../providers/agent";
import type { Release } from "../providers/agent";
import { addressOf, shellOf } from "../providers/connection";
import type { SshConnection } from "../providers/connection";
import { proxyKeyName } from "../providers/transports/ssh";
import type { KnownKeys } from "../providers/transports/ssh";
import type { Behaviour } from "./flex-node-args";
import type { NodeFiles } from "./node-files";
import { loadCommand } from "./peers";

export type Agent = NonNullable<Behaviour["agent"]>;

function releaseOf({ version = "", url, sha256 }: Agent): Release {
  const location = url ?? `https://github.com/Azure/AKSFlexNode/releases/download/${version}`;
  const [, path = "", query = ""] = /^([^?]*?)\/*(\?.*)?$/.exec(location) ?? [];
  const archive = /\.t(ar\.)?gz$/.test(path) ? path : `${path}/aks-flex-node-linux-{arch}.tar.gz`;
  return { url: archive + query, ...(typeof sha256 === "string" ? { amd64: sha256, arm64: sha256 } : sha256) };
}

/** @pulumi/command ignores host keys unless it is given one, so it gets those that we saw. */
function pinned(connection: SshConnection, keys: KnownKeys = {}): types.input.remote.ConnectionArgs {
  const { proxy, sudo: _sudo, connectTimeoutSeconds: _timeout, root: _root, ...hop } = connection;
  return { ...hop, hostKey: keys[addressOf(hop)], proxy: proxy && { ...proxy, hostKey: keys[proxyKeyName(proxy)] } };
}

/**
 * Any change runs the script again, and it does nothing on a joined host. There is no `delete`: the
 * reset belongs to the files' resource, so replacing or dropping this step never takes a node out.
 */
export function join(
  name: string,
  agent: pulumi.Output<Agent>,
  connection: pulumi.Output<SshConnection>,
  files: NodeFiles,
  parent: pulumi.Resource,
): void {
  const shell = pulumi.unsecret(connection.apply(shellOf));
  new (loadCommand().remote.Command)(
    name,
    {
      connection: pulumi.secret(connection.apply((ssh) => files.knownKeys.apply((keys) => pinned(ssh, keys)))),
      create: shell,
      update: shell,
      stdin: pulumi.secret(agent.apply((known) => files.installation.apply((id) => joinScript(releaseOf(known), id)))),
      addPreviousOutputInEnv: false,
    },
    { parent, dependsOn: [files], additionalSecretOutputs: ["connection", "stdin"] },
  );
}
