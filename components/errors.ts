import * as pulumi from "@pulumi/pulumi";
import { SpecError } from "../core/problems";

/** Runs `work`, turning invalid input into an error that Pulumi prints without a stack. */
export function explained<T>(resource: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof SpecError ? new pulumi.RunError(`${resource} is invalid:\n${error.message}`) : error;
  }
}
