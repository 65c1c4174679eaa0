import { refuse } from "../core/basics/problems";

export function waveSize(maxUnavailable: number | string, hosts: number): number {
  const percent = Number(/^(\d+(\.\d+)?)%$/.exec(String(maxUnavailable))?.[1]);
  if (percent > 0 && percent <= 100) return Math.max(1, Math.floor((hosts * percent) / 100));
  if (typeof maxUnavailable === "number" && Number.isInteger(maxUnavailable) && maxUnavailable > 0)
    return maxUnavailable;
  return refuse('must be a whole number above 0, or a percentage such as "25%"', ["maxUnavailable"]);
}

function chunks(names: readonly string[], size: number): string[][] {
  return Array.from({ length: Math.ceil(names.length / size) }, (_, index) =>
    names.slice(index * size, (index + 1) * size),
  );
}

/** The canaries, then the rest. No wave is larger than `maxUnavailable`, not even the canaries'. */
export function planWaves(hosts: readonly string[], canary: number, maxUnavailable: number | string): string[][] {
  if (!Number.isInteger(canary) || canary < 0) refuse("must be a whole number from 0", ["canary"]);
  const size = waveSize(maxUnavailable, hosts.length);
  return [...chunks(hosts.slice(0, canary), size), ...chunks(hosts.slice(canary), size)];
}
