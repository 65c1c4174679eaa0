import * as pulumi from "@pulumi/pulumi";
import type { Notice } from "../core/basics/notices";
import { formatProblem, SpecError } from "../core/basics/problems";

/** Runs `work`, turning invalid input into an error that Pulumi prints without a stack. */
export function explained<T>(resource: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof SpecError)) throw error;
    const message = `${resource} is invalid:\n${error.message}`;
    throw Object.defineProperties(new pulumi.RunError(message), {
      // The SDK would put in front of it the name of each input that waits for the invalid value.
      message: { get: () => message, set: () => undefined },
      // The SDK inspects even a stack that it will not print, and on Node 20 a frame of `apply` makes that take half a minute.
      stack: { value: undefined },
    });
  }
}

/** Shows warnings on a resource, in previews too. */
export function warnOn(resource: pulumi.Resource, warnings: pulumi.Output<readonly Notice[]>): void {
  warnings.apply((known) => Promise.all(known.map((warning) => pulumi.log.warn(formatProblem(warning), resource))));
}

/** Shows the lines of a preview that say what an update will do to running nodes. */
export function showImpact(resource: pulumi.Resource, label: string, lines: pulumi.Output<readonly string[]>): void {
  lines.apply((known) => Promise.all(known.map((line) => pulumi.log.info(`impact: ${label}: ${line}`, resource))));
}
