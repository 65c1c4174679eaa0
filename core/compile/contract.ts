import { NODE_PATHS } from "../basics/node-paths";
import { textFile } from "../plan/plan";
import type { PlanFile } from "../plan/plan";
import type { Contract } from "../spec/contract";
import { checkContractRules } from "../spec/rules";
import { filesFrom } from "./contributor";
import type { Contributor } from "./contributor";
import { toYaml } from "../basics/formats";

export function contractFile(contract: Contract): PlanFile {
  return textFile(NODE_PATHS.contract, "0600", toYaml({ apiVersion: "aks-bootstrap/v1", ...contract }));
}

export const contract: Contributor = {
  reads: ["contract", "provisioner"],
  contribute: (spec) => ({
    files: filesFrom("contract", spec.contract ? [contractFile(spec.contract)] : []),
    ...checkContractRules(spec),
  }),
};
