// Makes operations take turns. All of a stack's dynamic resources share one provider process.
import { Mutex, Semaphore } from "async-mutex";
import { memoise } from "../core/basics/memoise";
import { addressOf } from "../host/connection";
import type { Connection } from "../host/connection";
import type { Fleet } from "./state";

const mutexOf = memoise(() => new Mutex());
const removals = new Map<string, { readonly slots: Semaphore; hasFailed: boolean }>();

/** Two resources may share a host, and one must not uncordon it while the other reboots it. */
export function aloneOnHost<T>(connection: Connection, work: () => Promise<T>): Promise<T> {
  const proxy = "host" in connection ? connection.proxy : undefined;
  const place = [proxy && addressOf(proxy), addressOf(connection), connection.root];
  return mutexOf(JSON.stringify(place)).runExclusive(work);
}

/** The engine deletes at once all hosts that do not depend on each other directly. A failure may leave a Node out, so it stops the rest. */
export function inRemovalOrder(fleet: Fleet | undefined, work: () => Promise<void>): Promise<void> {
  if (!fleet) return work();
  const removal = removals.get(fleet.name) ?? { slots: new Semaphore(fleet.removedAtOnce), hasFailed: false };
  removals.set(fleet.name, removal);
  return removal.slots.runExclusive(async () => {
    if (removal.hasFailed)
      throw new Error("This host was left alone, because another host of its fleet could not be removed.");
    await work().catch((error: unknown) => {
      removal.hasFailed = true;
      throw error;
    });
  });
}
