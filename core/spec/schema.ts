import { z } from "zod";
import { AKS_DISTROS, DISTRO_ALIASES, resolveAlias } from "../basics/distros";
import { contractSchema } from "./contract";
import { fields, imageVersion } from "./fields";
import { fileSchema } from "./files";
import { hotfixSchema } from "./hotfix";
import { provisionerSchema } from "./provisioners";
import { withRole } from "./roles";
import { nspawnSchema } from "./units";

export const specSchema = fields({
  /**
   * The version of the spec's format.
   * @default "aks-bootstrap/v1"
   */
  apiVersion: z.literal("aks-bootstrap/v1").optional(),
  /**
   * Where an editor finds the JSON Schema. It has no effect on the node.
   * @default none
   */
  $schema: z.string().optional(),
  /** The node's operating system; `other` is any Linux with systemd. `mariner` and `azlosguard` are aliases. */
  distro: z.enum([...AKS_DISTROS, "other", ...DISTRO_ALIASES]).transform((name) => resolveAlias(name)),
  /**
   * The image's version, `YYYYMM.DD.PATCH`. If the node reports its image version, that is used instead.
   * @default unknown; a hotfix channel needs it
   */
  imageVersion: withRole("structure", imageVersion).optional(),
  /**
   * Whether the image is derived from AKS's. Hotfixes leave alone what such an image keeps for itself.
   * @default false
   */
  customImage: z.boolean().default(false),
  /**
   * What the node needs to join the cluster.
   * @default none: only files, a hotfix and ordering are applied
   */
  contract: contractSchema.optional(),
  /**
   * What turns the contract into a running kubelet.
   * @default { kind: "custom" }
   */
  provisioner: provisionerSchema.optional(),
  /**
   * More files to create or replace.
   * @default none
   */
  files: z.array(fileSchema).default([]),
  /**
   * A fix for the image's provisioning scripts. It replaces files and never creates one.
   * @default none
   */
  hotfix: hotfixSchema.optional(),
  /**
   * Orders systemd-nspawn machines after host services.
   * @default no ordering
   */
  nspawn: nspawnSchema.optional(),
});

/** A spec as it is written, in TypeScript or YAML. */
export type SpecInput = z.input<typeof specSchema>;
/** A valid spec, normalised. It is a `SpecInput` too. */
export type Spec = z.output<typeof specSchema>;
