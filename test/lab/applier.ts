// Runs the applier inside a guest, on its real root.
import { shellQuote } from "../../core/basics/formats";
import { applierInput, migrateOnDemand } from "../../core/plan/invocation";
import type { Tree } from "../support/files";
import { asFiles, streamOf, withReport } from "../support/node";
import type { Guest } from "./guest";

export const UNITS = "/etc/systemd/system";

export const planOf = (tree: Tree, additions = {}) => streamOf({ files: asFiles(tree) }, additions);
export const restarts = (...units: string[]) => ({
  actions: units.map((unit) => ({ kind: "restart", subject: unit })),
});

/** In a process group of its own, which is all that an injected kill can reach. */
export function applyOn(guest: Guest, stream: string, env = {}, mutate = (script: string) => script) {
  const variables = Object.entries(env).map(([name, value]) => `${name}=${shellQuote(String(value))}`);
  return migrateOnDemand((applier) => {
    const input = applierInput("apply", undefined, stream, mutate(applier));
    return withReport(guest.run(`${variables.join(" ")} exec setsid -w bash -s\n${input}`));
  });
}

/** Each unit as "enabled active", once systemd has no job left. One that has no file is only "inactive". */
export async function stateOf(guest: Guest, ...units: string[]) {
  const shown = await guest.sh(`while [[ $(systemctl list-jobs --no-legend) ]]; do sleep 0.02; done
    for unit in ${units.join(" ")}; do echo $(systemctl is-enabled $unit 2>/dev/null) $(systemctl is-active $unit); done`);
  return shown.split("\n");
}
