import { z } from "zod";
import { fields, nonEmpty, seconds } from "../spec/fields";
import type { Named } from "../spec/fields";

const schema = fields({
  /**
   * How long a drain may take. After that the update fails, and the Node is uncordoned.
   * @default 600
   */
  timeoutSeconds: seconds().default(600),
  /**
   * Whether to evict pods that no controller would replace, as `kubectl drain --force` does.
   * @default false
   */
  force: z.boolean().default(false),
  /**
   * Whether to evict pods that have an emptyDir volume, whose data is then lost.
   * @default false
   */
  deleteEmptyDirData: z.boolean().default(false),
  /**
   * Whether to go on when there are DaemonSets' pods. They are never evicted.
   * @default true
   */
  ignoreDaemonSets: z.boolean().default(true),
  /**
   * How long each pod gets to stop.
   * @default the pod's own `terminationGracePeriodSeconds`
   */
  gracePeriodSeconds: z.number().int().min(0).optional(),
  /**
   * A label selector, such as `app!=storage`. Only the pods that match it are evicted.
   * @default all pods
   */
  podSelector: nonEmpty.optional(),
  /**
   * Whether to delete pods rather than evict them, which bypasses their disruption budgets.
   * @default false
   */
  disableEviction: z.boolean().default(false),
  /**
   * Stop waiting for a pod that should have been gone this many seconds ago.
   * @default wait for every pod, unless the Node's kubelet has fallen silent
   */
  skipWaitForDeleteTimeoutSeconds: seconds().optional(),
});

export interface DrainSchema extends Named<typeof schema> {}
export const drainSchema: DrainSchema = schema;

export type DrainOptions = z.output<typeof drainSchema>;
