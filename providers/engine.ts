// How values, errors and messages pass between Pulumi's engine and a dynamic provider.
import { fstatSync } from "node:fs";
import * as log from "@pulumi/pulumi/log";
import { DependencyResource } from "@pulumi/pulumi/resource";
import * as runtime from "@pulumi/pulumi/runtime";
import { mark } from "../core/basics/marks";
import type { Notice } from "../core/basics/notices";
import { formatProblem } from "../core/basics/problems";
import { isRecord, mapTree } from "../core/basics/tree";

export type Properties = Record<string, unknown>;

/** Shows a notice on the resource with that URN, or on the stack if it is empty. */
export type Log = (urn: string, notice: Notice) => Promise<void> | void;

/** Copies `state`, through `change`. Pulumi fails on an `undefined` in the outputs, and only after the work is done. */
export function storable(state: object, change: (value: unknown) => unknown = (value) => value): Properties {
  const stored = mapTree(state, change);
  return isRecord(stored) ? stored : {};
}

/** A preview's inputs, with a mark for each value that is not known yet. */
export function withMarks(news: Properties): Properties {
  return storable(news, (value) => (value === runtime.unknownValue ? mark("unknown") : value));
}

/** An error after which Pulumi keeps `state`, and updates the resource again next time. */
export function partialFailure(message: string, id: string, state: object, news: Properties): Error {
  const properties = { ...storable(state), __provider: news.__provider };
  return Object.assign(new Error(message), { id, properties, reasons: [message] });
}

/** Outside the engine's process for dynamic providers, notices go to the console. */
export function attachToEngine(): Log {
  if (require.main?.filename.includes("dynamic-provider")) {
    // The SDK connects only programs to the engine, whose address is the last argument.
    const [organization, engine] = [process.env.PULUMI_NODEJS_ORGANIZATION ?? "", process.argv.at(-1) ?? ""];
    runtime.resetOptions(runtime.getProject(), runtime.getStack(), -1, engine, "", runtime.isDryRun(), organization);
    // A provider has a process group of its own, so it would outlive a killed `pulumi`, and go on draining beside the
    // next update. The engine holds the other end of its standard input for as long as it lives.
    if (fstatSync(0).isFIFO()) process.stdin.on("end", () => process.exit(1)).resume();
  }
  return (urn, notice) => {
    const [text, resource] = [formatProblem(notice), urn ? new DependencyResource(urn) : undefined];
    return notice.level === "warning"
      ? log.warn(text, resource)
      : log.info(text, resource, undefined, notice.level === "progress");
  };
}
