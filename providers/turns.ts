// Makes operations take turns. All of a stack's dynamic resources share one provider process.
import { Mutex, Semaphore } from "async-mutex";
import { memoise } from "../core/basics/memoise";
import { addressOf } from "../core/rollout/connection";
import type { Connection } from "../core/rollout/connection";
import type { Fleet } from "./state";

const mutexOf = memoise(() => new Mutex());
const removals = new Map<string, { readonly slots: Semaphore; hasFailed: boolean }>();

/** Two resources may share a host, and one must not uncordon it while the other reboots it. */
export function aloneOnHost<T>(connection: Connection, work: () => Promise<T>): Promise<T> {
  const place =
    "host" in connection
      ? [connection.proxy && addressOf(connection.proxy), connection.host, connection.port ?? 22, connection.root]
      : [connection.root];
  return mutexOf(JSON.stringify(place)).runExclusive(work);
}

/**
 * Limits how many hosts of a fleet are removed at once, since the engine would delete them all together.
 * A failed removal may leave its Node cordoned, so it stops the rest.
 */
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
