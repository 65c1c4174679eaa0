// One operation's connection to a node, and how its failures reach Pulumi.
import { messageOf } from "../core/basics/problems";
import type { RunMode } from "../core/plan/invocation";
import type { Owner, Plan } from "../core/plan/plan";
import { EXIT, hasCode } from "../core/plan/report";
import type { Report } from "../core/plan/report";
import { describeFailure } from "../core/preview/report";
import { masker, maskFragments, secretsInPlan } from "../core/preview/secrets";
import { parseConnection, secretsOf } from "../host/connection";
import { UnsettledError } from "../host/errors";
import { localTransport } from "../host/transports/local";
import { connect, UnreachableError } from "../host/transports/ssh";
import type { KnownKeys } from "../host/transports/ssh";
import type { Transport } from "../host/transports/transport";
import { actionsOf, formerNamesOf, unpackPlan } from "./state";
import type { State } from "./state";

export interface Session {
  readonly transport: Transport;
  readonly knownKeys: KnownKeys;
  readonly plan: Plan & { readonly owner: Owner };
  /** All that must not show in what the host prints. Finding them takes time, so that waits for a failure. */
  readonly secrets: () => string[];
}

const CLAIM_ADVICE =
  "If this resource is that one renamed, give it `aliases` with the old name, or in a fleet `formerName`. " +
  "Otherwise take the path out of one of the two, or destroy the other first.";
const UNREACHABLE_ADVICE =
  "If the host is gone, set `unreachable: true` on it and run `pulumi up`: it is then skipped, and destroying " +
  "it only forgets it.";

export function requireSuccess(report: Report, { secrets }: Session): Report {
  if (report.exitCode === EXIT.ok) return report;
  const failure = describeFailure({ ...report, scriptOutput: maskFragments(report.scriptOutput, secrets()) });
  const message = hasCode(report, "claimed") ? `${failure}\n${CLAIM_ADVICE}` : failure;
  const isAsBefore = report.exitCode === EXIT.refused || report.exitCode === EXIT.restored;
  throw isAsBefore ? new Error(message) : new UnsettledError(message);
}

/** Opens the one connection of an operation. Whatever goes wrong inside comes out with its secrets masked. */
export async function withSession<T>(
  id: string,
  state: State,
  mode: RunMode,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  const connection = parseConnection(state.connection);
  const plan = {
    ...unpackPlan(state.plan),
    actions: actionsOf(state),
    owner: { id, name: state.owner, formerNames: formerNamesOf(state) },
  };
  const secrets = (): string[] => [...secretsInPlan(plan), ...state.redact, ...secretsOf(connection)];
  let transport: Transport | undefined;
  try {
    const opened =
      "host" in connection
        ? await connect(connection, state.knownKeys)
        : { ...localTransport(connection.root, mode), knownKeys: {} };
    transport = opened;
    return await work({ transport, knownKeys: opened.knownKeys, plan, secrets });
  } catch (error) {
    const advice = error instanceof UnreachableError ? `\n${UNREACHABLE_ADVICE}` : "";
    const message = masker(secrets())(messageOf(error) + advice);
    throw error instanceof UnsettledError ? new UnsettledError(message) : new Error(message);
  } finally {
    transport?.close();
  }
}
