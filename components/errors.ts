import * as pulumi from "@pulumi/pulumi";
import { formatProblem, SpecError } from "../core/basics/problems";
import type { Problem } from "../core/basics/problems";

/** Runs `work`, turning invalid input into an error that Pulumi prints without a stack. */
export function explained<T>(resource: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof SpecError)) throw error;
    // The SDK inspects even a stack that it will not print, and on Node 20 a frame of `apply` makes that take half a minute.
    throw Object.assign(new pulumi.RunError(`${resource} is invalid:\n${error.message}`), { stack: undefined });
  }
}

/** Shows warnings on a resource, in previews too. */
export function warnOn(resource: pulumi.Resource, warnings: pulumi.Output<readonly Problem[]>): void {
  warnings.apply((known) => Promise.all(known.map((warning) => pulumi.log.warn(formatProblem(warning), resource))));
}
