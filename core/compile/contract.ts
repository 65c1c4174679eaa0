// The contract: its file, the provisioner that acts on it, and the name and config digest of its Node.
import { z } from "zod";
import { sha256 } from "../basics/bytes";
import { toYaml } from "../basics/formats";
import { NODE_PATHS } from "../basics/node-paths";
import { unlessRefused } from "../basics/problems";
import { fieldAt } from "../basics/tree";
import { readUserData } from "../input/user-data";
import { textFile } from "../plan/plan";
import type { Plan, PlanFile } from "../plan/plan";
import { digestOf, encodeOwner } from "../plan/stream";
import type { Contract } from "../spec/contract";
import { DEFAULT_PROVISIONER } from "../spec/provisioners";
import { checkContractRules } from "../spec/rules";
import type { Spec } from "../spec/schema";
import { combine, filesFrom } from "./contributor";
import type { Contributor } from "./contributor";
import { contributeAks } from "./provisioners/aks";
import { contributeCustom } from "./provisioners/custom";
import { contributeFlex } from "./provisioners/flex";
import { contributeKubeletConfig } from "./provisioners/kubelet";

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

/**
 * The digest is public. Without a token as salt, a short secret could be guessed from it, so secret files' content is
 * then left out.
 */
export function configDigest(plan: Plan, contract: { readonly bootstrapToken?: string } | undefined): string {
  const hasToken = contract?.bootstrapToken !== undefined;
  const files = plan.files.map((file) => [
    file.path,
    file.mode,
    encodeOwner(file),
    file.kind === "secret-file" && !hasToken ? "" : digestOf(file),
  ]);
  const units = plan.units.map(({ name, state }) => `${state} ${name}`).sort();
  return sha256(JSON.stringify([files, units])).slice(0, 12);
}

/** The name that the spec gives the Node. Without one, kubelet takes the host's. */
export function nodeNameOf({ contract, provisioner }: Spec): string | undefined {
  const name =
    provisioner?.kind === "flex"
      ? fieldAt(provisioner.extraConfig, "agent", "nodeName")
      : contract?.kubeletFlags["hostname-override"];
  return typeof name === "string" && name !== "" ? name : undefined;
}

export const provisioner: Contributor = {
  reads: ["provisioner", "contract", "distro", "nspawn"],
  contribute(spec, sources) {
    const { contract, provisioner: given = DEFAULT_PROVISIONER } = spec;
    if (!contract) return {};
    if (given.kind === "flex") return contributeFlex(contract, given, spec);
    const own =
      given.kind === "aks"
        ? contributeAks(contract, given, spec, sources)
        : contributeCustom(contract, given, spec, sources);
    return combine([own, contributeKubeletConfig(contract, spec)]);
  },
};
