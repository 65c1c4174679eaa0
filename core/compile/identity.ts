// The name and the config digest of a spec's Node.
import { sha256 } from "../basics/bytes";
import { fieldAt } from "../basics/tree";
import type { Plan } from "../plan/plan";
import { digestOf, encodeOwner } from "../plan/stream";
import type { Spec } from "../spec/schema";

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
