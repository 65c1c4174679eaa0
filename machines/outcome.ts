// Turns a failure on a machine into an error that says whether the machine is as it was.
import { shellQuote } from "../core/basics/formats";
import type { HealthCheck } from "../core/plan/plan";
import { EXIT, hasCode } from "../core/plan/report";
import type { Report } from "../core/plan/report";
import { describeFailure } from "../core/preview/report";
import { maskFragments } from "../core/preview/secrets";
import { UnsettledError } from "./errors";
import type { Transport } from "./machine";

const CLAIM_ADVICE =
  "If this host is that one renamed or moved, give it `movedFrom`, or inside one fleet `formerName`. " +
  "Otherwise take the path out of one of the two, or destroy the other first.";

export function withOutputMasked(report: Report, secrets: readonly string[]): Report {
  return { ...report, scriptOutput: maskFragments(report.scriptOutput, secrets) };
}

export function requireSuccess(report: Report, secrets: readonly string[]): Report {
  if (report.exitCode === EXIT.ok) return report;
  const failure = describeFailure(withOutputMasked(report, secrets));
  const message = hasCode(report, "claimed") ? `${failure}\n${CLAIM_ADVICE}` : failure;
  const isAsBefore = report.exitCode === EXIT.refused || report.exitCode === EXIT.restored;
  throw isAsBefore ? new Error(message) : new UnsettledError(message);
}

/** For a machine that has changed by other means than a plan. The command may hold a secret, so bash reads it from a pipe. */
export async function runHealthCheck(
  transport: Transport,
  check: HealthCheck,
  secrets: readonly string[],
): Promise<void> {
  const run = `timeout -k 2 ${check.timeoutSeconds} bash <(printf %s ${shellQuote(check.command)}) </dev/null 2>&1`;
  const { exitCode, stdout, stderr } = await transport.run(`set -o pipefail; ${run} | tail -c 4096\n`);
  if (exitCode === 0) return;
  const how = exitCode === undefined ? `gave no result: ${stderr}` : `ended with exit code ${exitCode}`;
  throw new Error(`The health check ${how}.\n${maskFragments(stdout, secrets)}`.trim());
}
