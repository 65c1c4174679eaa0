import type { PlanFile, Settings } from "../plan/plan";
import type { Problem } from "../problems";

/** What a provisioner adds to a plan, and what it cannot do with this spec. */
export interface Rendered {
  readonly files: readonly PlanFile[];
  readonly settings: Settings;
  readonly problems: readonly Problem[];
  readonly warnings: readonly Problem[];
}
