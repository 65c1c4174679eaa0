// A host's connection in the form that `@pulumi/command` takes.
import { refuse } from "../../core/basics/problems";
import { addressOf } from "../../core/rollout/connection";
import type { Connection, Hop } from "../../core/rollout/connection";
import { proxyKeyName } from "../../machines/ssh/builtin";
import type { KnownKeys } from "../../machines/ssh/builtin";
import { readPrivateKey } from "../../machines/ssh/private-key";

/** What `connection` of `@pulumi/command`'s remote resources takes. */
export type CommandConnection = Hop & { proxy?: Hop };

/** @pulumi/command ignores host keys unless it is given one. `keys` is absent only under a user's mocks. */
function pinned(hop: Hop, keyName: string, keys: KnownKeys | undefined): Hop {
  const hostKey = hop.hostKey ?? keys?.[keyName];
  if (keys && hostKey === undefined)
    refuse("has no pinned key, because the host has never been reached; set hostKey", ["connection"]);
  // A key that cannot be read has failed the host's own update.
  const key = hop.privateKey ? readPrivateKey(hop.privateKey, hop.privateKeyPassword) : undefined;
  return { ...hop, ...(key instanceof Error ? {} : key), hostKey };
}

export function commandConnection(connection: Connection, keys: KnownKeys | undefined): CommandConnection {
  if (!("host" in connection) || "transport" in connection)
    refuse('cannot be given to @pulumi/command, which knows no folder and no transport: "openssh"', ["connection"]);
  const { proxy, sudo: _sudo, connectTimeoutSeconds: _timeout, root: _root, ...hop } = connection;
  return { ...pinned(hop, addressOf(hop), keys), proxy: proxy && pinned(proxy, proxyKeyName(proxy), keys) };
}
