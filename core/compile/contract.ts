import { z } from "zod";
import { toYaml } from "../basics/formats";
import { NODE_PATHS } from "../basics/node-paths";
import { unlessRefused } from "../basics/problems";
import { readUserData } from "../input/user-data";
import { textFile } from "../plan/plan";
import type { PlanFile } from "../plan/plan";
import type { Contract } from "../spec/contract";
import { checkContractRules } from "../spec/rules";
import { filesFrom } from "./contributor";
import type { Contributor } from "./contributor";

export function contractFile(contract: Contract): PlanFile {
  return textFile(NODE_PATHS.contract, "0600", toYaml({ apiVersion: "aks-bootstrap/v1", ...contract }));
}

const registrationSchema = z.object({
  apiVersion: z.literal("aks-bootstrap/v1"),
  bootstrapToken: z.string().optional(),
  labels: z.record(z.string(), z.string()),
  taints: z.array(z.string()),
});

export type Registration = z.output<typeof registrationSchema>;

/** What a node registers with, from the text of its contract's file. */
export function readRegistration(text: string): Registration | undefined {
  return registrationSchema.safeParse(unlessRefused(() => readUserData(text))).data;
}

export const contract: Contributor = {
  reads: ["contract", "provisioner"],
  contribute: (spec) => ({
    files: filesFrom("contract", spec.contract ? [contractFile(spec.contract)] : []),
    ...checkContractRules(spec),
  }),
};
