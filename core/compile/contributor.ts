import type { PlanFile, Settings } from "../plan/plan";
import type { Findings } from "../basics/problems";

/** What a provisioner adds to a plan, and what it cannot do with this spec. */
export interface Rendered extends Findings {
  readonly files: readonly PlanFile[];
  readonly settings: Settings;
}
