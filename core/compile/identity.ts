// Reads from a plan the name, labels, taints and config digest of its Node.
import { z } from "zod";
import { sha256 } from "../basics/bytes";
import { memoiseFor } from "../basics/memoise";
import { NODE_PATHS } from "../basics/node-paths";
import { collect } from "../basics/problems";
import { fieldAt } from "../basics/tree";
import { readUserData } from "../input/user-data";
import type { Plan } from "../plan/plan";
import { digestOf, encodeOwner } from "../plan/stream";
import type { Spec } from "../spec/schema";

const registrationSchema = z.object({
  apiVersion: z.literal("aks-bootstrap/v1"),
  bootstrapToken: z.string().optional(),
  labels: z.record(z.string(), z.string()),
  taints: z.array(z.string()),
});

export type Registration = z.output<typeof registrationSchema>;

const readRegistration = memoiseFor(
  (content: Buffer) => registrationSchema.safeParse(collect([], [], () => readUserData(content.toString()))).data,
);

/** Read from the contract's file, so that it works on a plan that any release has stored. */
export function registrationOf({ files }: Plan): Registration | undefined {
  const file = files.find(({ path }) => path === NODE_PATHS.contract);
  return file && "content" in file ? readRegistration(file.content) : undefined;
}

/**
 * The digest is public. Without a token as salt, a short secret could be guessed from it, so secret files' content is
 * then left out.
 */
export function configDigest(plan: Plan): string {
  const isSalted = registrationOf(plan)?.bootstrapToken !== undefined;
  const files = plan.files.map((file) => [
    file.path,
    file.mode,
    encodeOwner(file),
    file.kind === "secret-file" && !isSalted ? "" : digestOf(file),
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
