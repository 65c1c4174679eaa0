import { z } from "zod";
import { problemIf, refuse } from "../basics/problems";
import { certificates } from "./certificates";
import { checked, fields, text, url } from "./fields";
import type { Named } from "./fields";

const mirror = url("https", "http").pipe(
  text((typed) => {
    const { username, search, pathname, origin } = new URL(typed);
    if (username || typed.includes("@") || search)
      refuse("must have no credentials and no query, which containerd would not send");
    return origin + pathname.replace(/\/+$/, "");
  }),
);

const registry = fields({
  /**
   * URLs to pull from first, in this order. The registry itself comes last.
   * @default none
   */
  mirrors: z.array(mirror).optional(),
  /**
   * A CA that containerd trusts for this registry and its mirrors, as PEM or base64.
   * @default the node's own trust store
   */
  caCert: certificates.optional(),
});

const HOST = /^(_default|[a-z\d]([a-z\d.-]{0,200}[a-z\d])?(:\d{1,5})?)$/;

const schema = z.record(z.string(), registry).transform(
  checked((record: Record<string, z.output<typeof registry>>, problems) => {
    const advice =
      "must be a registry's host as images name it, in lower case, such as docker.io or registry.example.com:5000";
    problems.push(...Object.keys(record).flatMap((host) => problemIf(!HOST.test(host), [host], advice)));
    return record;
  }),
);

export interface RegistriesSchema extends Named<typeof schema> {}
export const registriesSchema: RegistriesSchema = schema;
