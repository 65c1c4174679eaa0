// How values pass between the engine and a dynamic provider.
import { isRecord, mapTree } from "../core/basics/tree";

export type Properties = Record<string, unknown>;

/** How a value that is unknown in a preview reaches a provider. */
export const UNKNOWN_VALUE: string = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";

/** Pulumi fails on an `undefined` in the outputs, and only after the work is done. */
export function storable(state: object): Properties {
  const stored = mapTree(state, (value) => value);
  return isRecord(stored) ? stored : {};
}

/** An error after which Pulumi keeps `state`, and updates the resource again next time. */
export function partialFailure(error: Error, id: string, state: object, news: Properties): Error {
  const properties = { ...storable(state), __provider: news.__provider };
  return Object.assign(error, { id, properties, reasons: [error.message] });
}

/** A resource's own name, which is the last part of its URN and may itself hold `::`. */
export function nameInUrn(urn: string): string {
  return urn.split("::").slice(3).join("::");
}
