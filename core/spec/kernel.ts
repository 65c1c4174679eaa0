// `sysctls` and `kernelModules`.
import { z } from "zod";
import { collect, refuse } from "../basics/problems";
import { checked, matching } from "./fields";
import type { TextField } from "./fields";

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
