// The user's own cloud-config or Ignition config, as text or as the same in fields.
import { z } from "zod";
import { toJson, toYaml } from "../basics/formats";
import { extraConfig, text } from "./fields";

type UserDataField = z.ZodType<string, string | Record<string, unknown>>;

function userData(format: (value: unknown) => string): UserDataField {
  return z
    .union([z.string(), extraConfig], "must be text, or a map of fields")
    .transform((value) => (typeof value === "string" ? value : format(value)))
    .pipe(text((typed) => typed.replace(/^\ufeff/, "").replaceAll("\r\n", "\n")));
}

export const cloudConfig: UserDataField = userData((value) => `#cloud-config\n${toYaml(value)}`);
export const ignition: UserDataField = userData(toJson);
