// `sysctls`, `kernelModules`, `registries` and `nspawn`.
import { z } from "zod";
import { DEFAULT_MACHINES } from "../basics/node-paths";
import { collect, problemIf, refuse } from "../basics/problems";
import { certificates, checked, fields, matching, text, url } from "./fields";
import type { Named, TextField } from "./fields";
import { withRole } from "./roles";
import { unitName } from "./units";

const SYSCTL_NAME = /^[a-z]\w*([./][\w@-]+)+$/;
const SYSCTL_VALUE = /^[!-~]([ -~\t]*[!-~])?$/;

function checkSysctl(key: string, given: string | number): string {
  if (typeof given === "number" && !Number.isSafeInteger(given))
    refuse("is not a whole number that JavaScript holds exactly; put it in quotes");
  if (!SYSCTL_NAME.test(key)) refuse("is not a sysctl's name, such as net.core.somaxconn");
  const value = String(given);
  return SYSCTL_VALUE.test(value) ? value : refuse("must be one line of ASCII, with no space at either end");
}

const sysctlValue = z.union([z.string(), z.number()], "must be text or a number; write 1 or 0 for a switch");

/** They stay in the order given, since one key may limit the next. */
export const sysctls = z.record(z.string(), sysctlValue).transform(
  checked((record: Record<string, string | number>, problems) => {
    const valid: Record<string, string> = {};
    for (const [key, given] of Object.entries(record))
      valid[key] = collect(problems, [key], () => checkSysctl(key, given)) ?? "";
    return valid;
  }),
);

export const kernelModule: TextField = matching(
  /^[a-z\d][\w-]{0,63}$/i,
  "must be a module's name, such as br_netfilter; its options go in a file in /etc/modprobe.d",
);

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

const registries = z.record(z.string(), registry).transform(
  checked((record: Record<string, z.output<typeof registry>>, problems) => {
    const advice =
      "must be a registry's host as images name it, in lower case, such as docker.io or registry.example.com:5000";
    problems.push(...Object.keys(record).flatMap((host) => problemIf(!HOST.test(host), [host], advice)));
    return record;
  }),
);

export interface RegistriesSchema extends Named<typeof registries> {}
export const registriesSchema: RegistriesSchema = registries;

const service = unitName("service", "must be a service's full name, such as foo.service or foo@bar.service");
const machine = matching(/^[A-Za-z0-9][\w.-]{0,63}$/, "must be a machine's name, such as kube1");

function distinct(names: readonly string[]): string[] {
  return [...new Set(names)].sort();
}

const nspawn = fields({
  /**
   * Host services that must have started before a machine does. If one fails or does not exist, the
   * machine never starts; if one is stopped or restarted, so is the machine.
   * @default none, and no ordering is written
   */
  additionalRequiredServices: z.array(service).transform(distinct).default([]),
  /**
   * The machines to order.
   * @default ["kube1", "kube2"]
   */
  machines: z
    .array(withRole("structure", machine))
    .min(1, "must name a machine; leave it out for kube1 and kube2")
    .transform(distinct)
    .default([...DEFAULT_MACHINES]),
});

export interface NspawnSchema extends Named<typeof nspawn> {}
export const nspawnSchema: NspawnSchema = nspawn;
