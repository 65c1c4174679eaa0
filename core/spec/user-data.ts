// The user's own cloud-config or Ignition config, as text or as the same in fields.
import { z } from "zod";
import { toJson, toYaml } from "../basics/formats";
import { extraConfig } from "./fields";

type UserData = string | Record<string, unknown>;

/** A map stays one, so that a layer can still merge with it. */
export const userData: z.ZodType<UserData, UserData> = z.union(
  [z.string(), extraConfig],
  "must be text, or a map of fields",
);

function asText(value: UserData | undefined, format: (map: unknown) => string): string | undefined {
  return typeof value === "object" ? format(value) : value?.replace(/^\ufeff/, "").replaceAll("\r\n", "\n");
}

export function userDataOf(spec: {
  readonly cloudConfig?: UserData;
  readonly ignition?: UserData;
}): Record<"cloudConfig" | "ignition", string | undefined> {
  return {
    cloudConfig: asText(spec.cloudConfig, (map) => `#cloud-config\n${toYaml(map)}`),
    ignition: asText(spec.ignition, toJson),
  };
}
