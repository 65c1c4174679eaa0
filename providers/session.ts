// One operation's connection to a node.
import { dependentUnits, NODE_PATHS } from "../core/basics/node-paths";
import { applierInput } from "../core/plan/invocation";
import type { RunMode } from "../core/plan/invocation";
import { describeFailure, EXIT, parseReport } from "../core/plan/report";
import type { Report } from "../core/plan/report";
import { withSettings } from "../core/plan/stream";
import { messageOf } from "../core/basics/problems";
import { toLines } from "../core/basics/formats";
import { masker } from "../core/preview/secrets";
import { parseConnection, secretsOf } from "../host/connection";
import type { Inputs, Results } from "./state";
import { localTransport } from "../host/transports/local";
import { connect, UnreachableError } from "../host/transports/ssh";
import type { KnownKeys } from "../host/transports/ssh";
import type { Transport } from "../host/transports/transport";

export interface Session extends Transport {
  readonly knownKeys: KnownKeys;
  /** Runs the applier, and throws if it fails. */
  apply(stream: string): Promise<Report>;
}

/** The node may have changed, so Pulumi must remember the resource and come back to it. */
export class UnsettledError extends Error {}

const RECOVERY_UNIT = toLines(
  "[Unit]",
  "Description=Roll back an interrupted aks-bootstrap change",
  "DefaultDependencies=no",
  "After=local-fs.target",
  `Before=sysinit.target ${dependentUnits().join(" ")}`,
  `ConditionPathExists=${NODE_PATHS.state}/applier`,
  "",
  "[Service]",
  "Type=oneshot",
  `ExecStart=/bin/bash ${NODE_PATHS.state}/applier`,
);

const CLAIM_ADVICE =
  "If this resource is that one renamed, give it `aliases` with the old name, or in a fleet `formerName`. " +
  "Otherwise take the path out of " +
  "one of the two, or destroy the other first.";
const UNREACHABLE_ADVICE =
  "If the host is gone, set `unreachable: true` on it and run `pulumi up`: it is then skipped, and destroying " +
  "it only forgets it.";

function explainSudo(stderr: string): string | undefined {
  if (/password is required|authentication is required/i.test(stderr))
    return "sudo wants a password; allow NOPASSWD for this user";
  if (/must have a tty|terminal is required/i.test(stderr))
    return "sudo wants a terminal; turn off requiretty for this user";
  return /^sudo: |sudoers|(sudo|bash).*not found/im.test(stderr)
    ? `the applier could not be started: ${stderr.trim()}`
    : undefined;
}

async function runApplier(transport: Transport, mode: RunMode, stream: string): Promise<Report> {
  const { exitCode, stdout, stderr } = await transport.run(applierInput(mode, transport.root, stream));
  const report = parseReport(stdout);
  if (!report) {
    const neverRan = exitCode === EXIT.refused ? stderr.trim() : exitCode !== undefined && explainSudo(stderr);
    if (neverRan) throw new Error(neverRan);
    throw new UnsettledError(
      `The applier's reply was lost. The node finishes or rolls back by itself; run \`pulumi up\` again.\n${stderr}`.trim(),
    );
  }
  // To a refresh, what would be refused is one more way in which the host differs.
  if (report.exitCode === EXIT.ok || (mode === "dry-run" && report.exitCode === EXIT.refused)) return report;
  const isClaimed = report.lines.some(({ reason }) => reason.startsWith("claimed by "));
  const message = [describeFailure(report), ...(isClaimed ? [CLAIM_ADVICE] : [])].join("\n");
  throw report.exitCode === EXIT.refused || report.exitCode === EXIT.restored
    ? new Error(message)
    : new UnsettledError(message);
}

/** Opens the one connection of an operation. Whatever goes wrong inside comes out with its secrets masked. */
export async function withSession<T>(
  inputs: Inputs,
  { knownKeys, claimedAs }: Pick<Results, "knownKeys" | "claimedAs">,
  mode: RunMode,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  const connection = parseConnection(inputs.connection);
  let transport: Transport | undefined;
  try {
    const opened = "host" in connection ? await connect(connection, knownKeys) : localTransport(connection.root, mode);
    transport = opened;
    const settings = { owner: inputs.owner, formerly: claimedAs, recovery: RECOVERY_UNIT };
    return await work({
      knownKeys: {},
      ...opened,
      apply: (stream) => runApplier(opened, mode, withSettings(stream, settings)),
    });
  } catch (error) {
    const advice = error instanceof UnreachableError ? `\n${UNREACHABLE_ADVICE}` : "";
    const message = masker([...inputs.redact, ...secretsOf(connection)])(messageOf(error) + advice);
    throw error instanceof UnsettledError ? new UnsettledError(message) : new Error(message);
  } finally {
    transport?.close();
  }
}
