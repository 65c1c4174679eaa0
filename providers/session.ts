// Connects to a node and its cluster for one operation, and words that operation's failures for Pulumi.
import { Api } from "../cluster/api";
import { messageOf } from "../core/basics/problems";
import { accessOf } from "../core/cluster/access";
import type { RunMode } from "../core/plan/invocation";
import type { OwnedPlan } from "../core/plan/plan";
import { masker, secretsInPlan } from "../core/preview/secrets";
import type { Masker } from "../core/preview/secrets";
import { parseConnection, secretsOf } from "../core/rollout/connection";
import type { Connection, SshConnection } from "../core/rollout/connection";
import { UnreachableError, UnsettledError } from "../machines/errors";
import { localTransport } from "../machines/folder";
import { connectOpenSsh } from "../machines/ssh/openssh";
import { connectBuiltin } from "../machines/ssh/builtin";
import type { KnownKeys, SshTransport } from "../machines/ssh/builtin";
import type { Machine } from "../machines/machine";
import { CONFIRM_SECONDS } from "../rollout/target";
import type { Target } from "../rollout/target";
import { exitWithEngine } from "./lifetime";
import { unpackPlan } from "./packed-plans";
import { actionsOf, formerNamesOf } from "./state";
import type { State } from "./state";
import { aloneOnHost } from "./turns";
import { labelOf, progressOf, warn } from "./warnings";

export interface Session extends Target {
  readonly connection: Connection;
  readonly knownKeys: KnownKeys;
  readonly plan: OwnedPlan;
}

const UNREACHABLE_ADVICE =
  "If the host is gone, set `unreachable: true` on it and run `pulumi up`: it is then skipped, and destroying " +
  "it only forgets it.";

/** A refresh sees only the stored state, so it connects even when the program already says `unreachable: true`. */
const REFRESH_ADVICE =
  "If the host is gone, leave out `--refresh` for one `pulumi up` with `unreachable: true`; a refresh sees that " +
  "setting only once it is stored.";

/** With the system's ssh, host keys are kept in its known_hosts, and none in state. */
async function connect(connection: SshConnection, known: KnownKeys): Promise<SshTransport> {
  return "transport" in connection
    ? { ...(await connectOpenSsh(connection)), knownKeys: {} }
    : connectBuiltin(connection, known);
}

/** When a refresh or a delete fails, Pulumi's SDK prints `${error}: ${error.stack}`, and then the engine the message. */
function forPulumi(error: unknown, state: State, mode: RunMode, mask: Masker): Error {
  const message = mask(messageOf(error));
  if (error instanceof UnsettledError) return new UnsettledError(message);
  if (!(error instanceof UnreachableError)) return Object.assign(new Error(message), { stack: "" });
  if (mode === "apply") return Object.assign(new Error(`${message}\n${UNREACHABLE_ADVICE}`), { stack: "" });
  // The SDK's line then only names the resource, which the engine's does not.
  const sdkLine = { toString: () => labelOf(state), stack: "could not be refreshed" };
  return Object.assign(new Error(`${message.replace(/\.$/, "")}. ${REFRESH_ADVICE}`), sdkLine);
}

async function openMachine(
  connection: Connection,
  known: KnownKeys,
  mode: RunMode,
): Promise<{ machine: Machine; knownKeys: KnownKeys }> {
  if (!("host" in connection)) {
    const machine = { transport: localTransport(connection.root, mode), reconnect: () => Promise.resolve() };
    return { machine, knownKeys: {} };
  }
  const transport = await connect(connection, known);
  const { knownKeys } = transport;
  const machine = {
    transport,
    async reconnect(): Promise<void> {
      machine.transport.close();
      machine.transport = await connect({ ...connection, dialErrorLimit: 1 }, knownKeys);
    },
  };
  return { machine, knownKeys };
}

/** Whatever goes wrong inside comes out with its secrets masked. */
export function withSession<T>(
  id: string,
  state: State,
  mode: RunMode,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  exitWithEngine();
  const connection = parseConnection(state.connection);
  const plan = {
    ...unpackPlan(state.plan),
    actions: actionsOf(state),
    owner: { id, name: state.owner, formerNames: formerNamesOf(state) },
  };
  const secrets = (): string[] => [...secretsInPlan(plan), ...state.redact, ...secretsOf(connection)];
  const mask = (text: string): string => masker(secrets())(text);

  return aloneOnHost(connection, async () => {
    let opened: Awaited<ReturnType<typeof openMachine>> | undefined;
    try {
      const cluster = state.cluster && {
        api: await Api.open(accessOf(state.cluster.kubeconfig)),
        nodeName: state.cluster.nodeName,
        drain: state.cluster.drain,
      };
      opened = await openMachine(connection, state.knownKeys, mode);
      return await work({
        ...opened,
        connection,
        cluster,
        confirmTimeoutSeconds: state.confirmTimeoutSeconds ?? CONFIRM_SECONDS,
        plan,
        secrets,
        progress: progressOf(labelOf(state), mask),
        warn: (message) => warn(state, mask(message)),
      });
    } catch (error) {
      throw forPulumi(error, state, mode, mask);
    } finally {
      opened?.machine.transport.close();
    }
  });
}
