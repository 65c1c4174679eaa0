// The health check of a host, and of a pool's instances.
import type { HealthCheck, Plan } from "../core/plan/plan";
import { fields, nonEmpty, seconds } from "../core/spec/fields";
import type { Named } from "../core/spec/fields";

/** How long to wait for an earlier run, beyond its health check. */
const LOCK_SECONDS = 120;

const schema = fields({
  /** A bash script, run once as root, in `/` or in the connection's `root`. */
  command: nonEmpty,
  /**
   * How long it may run.
   * @default 60
   */
  timeoutSeconds: seconds().default(60),
});

export interface HealthCheckSchema extends Named<typeof schema> {}
export const healthCheckSchema: HealthCheckSchema = schema;

export function checkedBy(healthCheck: HealthCheck | undefined): Pick<Plan, "healthCheck" | "lockTimeoutSeconds"> {
  return { healthCheck, lockTimeoutSeconds: healthCheck && healthCheck.timeoutSeconds + LOCK_SECONDS };
}
