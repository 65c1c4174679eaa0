// `sysctls` and `kernelModules`.
import { z } from "zod";
import { collect, refuse } from "../basics/problems";
import { checked, matching } from "./fields";
import type { TextField } from "./fields";

const KEY = /^[a-z]\w*([./][\w@-]+)+$/;

function checkSysctl(key: string, value: string): string {
  if (!KEY.test(key)) refuse("is not a sysctl's name, such as net.core.somaxconn");
  return /^[!-~]([ -~\t]*[!-~])?$/.test(value)
    ? value
    : refuse("must be one line of ASCII, with no space at either end");
}

const value = z.union([z.string(), z.number()], "must be text or a number; write 1 or 0 for a switch");

export const sysctls = z.record(z.string(), value).transform(
  checked((record: Record<string, string | number>, problems) => {
    const entries = Object.entries(record).map(([key, given]): [string, string] => {
      const checkOne = (): string =>
        typeof given === "number" && !Number.isSafeInteger(given)
          ? refuse("is not a whole number that JavaScript holds exactly; put it in quotes")
          : checkSysctl(key, String(given));
      return [key, collect(problems, [key], checkOne) ?? ""];
    });
    // In the order given, since one key may limit the next.
    return Object.fromEntries(entries);
  }),
);

export const kernelModule: TextField = matching(
  /^[a-z\d][\w-]{0,63}$/i,
  "must be a module's name, such as br_netfilter; its options go in a file in /etc/modprobe.d",
);
