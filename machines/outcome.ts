// Turns a report of failure into an error that says whether the machine is as it was.
import { EXIT, hasCode } from "../core/plan/report";
import type { Report } from "../core/plan/report";
import { describeFailure } from "../core/preview/report";
import { maskFragments } from "../core/preview/secrets";
import { UnsettledError } from "./errors";

/** The secrets to mask in the host's output. Finding them takes time, so it is done only after a failure. */
export type Secrets = () => string[];

const CLAIM_ADVICE =
  "If this resource is that one renamed, give it `aliases` with the old name, or in a fleet `formerName`. " +
  "Otherwise take the path out of one of the two, or destroy the other first.";

export function withOutputMasked(report: Report, secrets: Secrets): Report {
  return { ...report, scriptOutput: maskFragments(report.scriptOutput, secrets()) };
}

export function requireSuccess(report: Report, secrets: Secrets): Report {
  if (report.exitCode === EXIT.ok) return report;
  const failure = describeFailure(withOutputMasked(report, secrets));
  const message = hasCode(report, "claimed") ? `${failure}\n${CLAIM_ADVICE}` : failure;
  const isAsBefore = report.exitCode === EXIT.refused || report.exitCode === EXIT.restored;
  throw isAsBefore ? new Error(message) : new UnsettledError(message);
}
