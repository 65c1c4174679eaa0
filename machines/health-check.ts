// A health check on its own, for a machine that has changed by other means than a plan.
import { shellQuote } from "../core/basics/formats";
import type { HealthCheck } from "../core/plan/plan";
import { maskFragments } from "../core/preview/secrets";
import type { Secrets } from "./outcome";
import type { Transport } from "./machine";

/** The command may hold a secret, so bash reads it from a pipe. */
export async function runHealthCheck(transport: Transport, check: HealthCheck, secrets: Secrets): Promise<void> {
  const run = `timeout -k 2 ${check.timeoutSeconds} bash <(printf %s ${shellQuote(check.command)}) </dev/null 2>&1`;
  const { exitCode, stdout, stderr } = await transport.run(`set -o pipefail; ${run} | tail -c 4096\n`);
  if (exitCode === 0) return;
  const how = exitCode === undefined ? `gave no result: ${stderr}` : `ended with exit code ${exitCode}`;
  throw new Error(`The health check ${how}.\n${maskFragments(stdout, secrets())}`.trim());
}
