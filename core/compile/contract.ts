import { NODE_PATHS } from "../basics/node-paths";
import { textFile } from "../plan/plan";
import type { PlanFile } from "../plan/plan";
import type { Contract } from "../spec/contract";
import { toYaml } from "../basics/formats";

export function renderContract(contract: Contract): PlanFile {
  return textFile(NODE_PATHS.contract, "0600", toYaml({ apiVersion: "aks-bootstrap/v1", ...contract }));
}
