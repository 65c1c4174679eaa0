// One operation's way to a node and its cluster, and how its failures reach Pulumi.
import { Api } from "../cluster/api";
import { messageOf } from "../core/basics/problems";
import { accessOf } from "../core/cluster/access";
import type { RunMode } from "../core/plan/invocation";
import type { OwnedPlan } from "../core/plan/plan";
import { masker, secretsInPlan } from "../core/preview/secrets";
import { parseConnection, secretsOf } from "../host/connection";
import type { Connection } from "../host/connection";
import { UnsettledError } from "../host/errors";
import { localTransport } from "../host/transports/local";
import { connect, UnreachableError } from "../host/transports/ssh";
import type { KnownKeys } from "../host/transports/ssh";
import type { Machine } from "../host/transports/transport";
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
      const advice = error instanceof UnreachableError ? `\n${UNREACHABLE_ADVICE}` : "";
      const message = mask(messageOf(error) + advice);
      throw error instanceof UnsettledError ? new UnsettledError(message) : new Error(message);
    } finally {
      opened?.machine.transport.close();
    }
  });
}
