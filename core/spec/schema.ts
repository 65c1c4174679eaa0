// The fields at the top of a spec.
import { z } from "zod";
import { AKS_DISTROS, DISTRO_ALIASES, resolveAlias } from "../basics/distros";
import { toJson, toYaml } from "../basics/formats";
import { contractSchema } from "./contract";
import { certificates, extraConfig, fields, imageVersion, localPath } from "./fields";
import { fileSchema } from "./files";
import { kernelModule, nspawnSchema, registriesSchema, sysctls } from "./host-settings";
import { hotfixSchema } from "./hotfix";
import { provisionerSchema } from "./provisioners";
import { withRole } from "./roles";
import { unitSchema } from "./units";

type UserDataField = "cloudConfig" | "ignition";
type UserData = string | Record<string, unknown>;

/** The user's own cloud-config or Ignition config. A map stays one, so that a layer can still merge with it. */
const userData: z.ZodType<UserData, UserData> = z.union([z.string(), extraConfig], "must be text, or a map of fields");

function asText(value: UserData | undefined, format: (map: unknown) => string): string | undefined {
  return typeof value === "object" ? format(value) : value?.replace(/^\ufeff/, "").replaceAll("\r\n", "\n");
}

export function userDataOf(spec: Pick<Spec, UserDataField>): Record<UserDataField, string | undefined> {
  return {
    cloudConfig: asText(spec.cloudConfig, (map) => `#cloud-config\n${toYaml(map)}`),
    ignition: asText(spec.ignition, toJson),
  };
}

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
  /**
   * Spec files beneath this one, weakest first, relative to this file or the Pulumi program.
   * @default none
   */
  extends: z.array(localPath).optional(),
  /** The node's operating system; `other` is any Linux with systemd. `mariner` and `azlosguard` are aliases. */
  distro: z.enum([...AKS_DISTROS, "other", ...DISTRO_ALIASES]).transform((name) => resolveAlias(name)),
  /**
   * The image's version, `YYYYMM.DD.PATCH`, which picks a hotfix from a channel. A version that the node reports wins.
   * @default unknown
   */
  imageVersion: withRole("structure", imageVersion).optional(),
  /**
   * Whether the image is derived from AKS's. Hotfixes leave alone what such an image keeps for itself.
   * @default false
   */
  customImage: z.boolean().default(false),
  /**
   * What the node needs to join the cluster.
   * @default none
   */
  contract: contractSchema.optional(),
  /**
   * What turns the contract into a running kubelet. It needs a `contract`.
   * @default { kind: "custom" }
   */
  provisioner: provisionerSchema.optional(),
  /**
   * More files to create or replace.
   * @default none
   */
  files: z.array(fileSchema).default([]),
  /**
   * systemd units to write, enable, disable or mask.
   * @default none
   */
  units: z.array(unitSchema).optional(),
  /**
   * Kernel settings by name, such as `net.core.somaxconn`. They are set in this order, at once and at each boot.
   * @default none
   */
  sysctls: sysctls.optional(),
  /**
   * Kernel modules to load at once, and at each boot.
   * @default none
   */
  kernelModules: z.array(kernelModule).optional(),
  /**
   * CAs to add to the node's trust store, as PEM or base64. A change restarts containerd if it is running.
   * @default none
   */
  trustedCas: z.array(certificates).optional(),
  /**
   * containerd's mirrors and CAs, by registry, such as `docker.io`. containerd reads them at each pull.
   * @default none
   */
  registries: registriesSchema.optional(),
  /**
   * Your own cloud-config, for the first boot only. cloud-init reads it after our files are in place.
   * @default none
   */
  cloudConfig: userData.optional(),
  /**
   * Your own Ignition config, version 3, for the first boot of `flatcar` and `acl` only.
   * @default none
   */
  ignition: userData.optional(),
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

type Layered<T> = T extends Uint8Array
  ? T
  : T extends readonly (infer Item)[]
    ? Layered<Item>[]
    : T extends object
      ? { [Key in keyof T]?: Layered<T[Key]> | null }
      : T;

/** What a layer may say: any part of a spec, where `null` takes out what a lower layer has set. */
export type SpecLayer = Layered<SpecInput>;
