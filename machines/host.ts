// A host over SSH, or a folder that stands for one, as a machine.
import type { RunMode } from "../core/plan/invocation";
import type { Connection, SshConnection } from "../core/rollout/connection";
import { localTransport } from "./folder";
import type { Machine } from "./machine";
import { connectBuiltin } from "./ssh/builtin";
import type { KnownKeys, SshTransport } from "./ssh/builtin";
import { connectOpenSsh } from "./ssh/openssh";

/** With the system's ssh, host keys are kept in its known_hosts, and none in state. */
async function connect(connection: SshConnection, known: KnownKeys): Promise<SshTransport> {
  return "transport" in connection
    ? { ...(await connectOpenSsh(connection)), knownKeys: {} }
    : connectBuiltin(connection, known);
}

/** Every later connection is held to the keys that the first has seen. */
export async function openHost(
  connection: Connection,
  known: KnownKeys,
  mode: RunMode,
): Promise<Machine & { readonly knownKeys: KnownKeys }> {
  if (!("host" in connection))
    return { transport: localTransport(connection.root, mode), knownKeys: {}, reconnect: () => Promise.resolve() };
  const transport = await connect(connection, known);
  const machine = {
    transport,
    knownKeys: transport.knownKeys,
    async reconnect(): Promise<void> {
      machine.transport.close();
      machine.transport = await connect({ ...connection, dialErrorLimit: 1 }, machine.knownKeys);
    },
  };
  return machine;
}
