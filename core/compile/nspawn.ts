import { hasReadOnlyUsr } from "../basics/distros";
import { DROP_IN_NAME, machineUnit, NODE_PATHS, UNITS } from "../basics/node-paths";
import { textFile } from "../plan/plan";
import type { PlanFile } from "../plan/plan";
import type { Spec } from "../spec/schema";
import { toLines } from "../basics/formats";
import { filesFrom } from "./contributor";
import type { Contributor } from "./contributor";

const AFTER_UDEV = ["[Unit]", "Wants=systemd-udev-settle.service", "After=systemd-udev-settle.service"];

function orderingFiles({ nspawn, distro }: Spec): PlanFile[] {
  if (!nspawn?.additionalRequiredServices.length) return [];
  // The flex agent deletes a machine's drop-in folder under /etc at each repave, and its preflight
  // fails if one is there. Where /usr is read-only the agent cannot be installed, so /etc is safe.
  const folder = hasReadOnlyUsr(distro) ? NODE_PATHS.units : "/usr/local/lib/systemd/system";
  const dropIn = (unit: string, lines: readonly string[]): PlanFile =>
    textFile(`${folder}/${unit}.d/${DROP_IN_NAME}`, "0644", toLines(...AFTER_UDEV, ...lines));
  const required = nspawn.additionalRequiredServices.flatMap((service) => [`Requires=${service}`, `After=${service}`]);
  return [...nspawn.machines.map((machine) => dropIn(machineUnit(machine), required)), dropIn(UNITS.flexAgent, [])];
}

export const nspawn: Contributor = {
  reads: ["nspawn", "distro"],
  contribute: (spec) => ({
    files: filesFrom("nspawn", orderingFiles(spec)),
    requirements: spec.nspawn?.additionalRequiredServices.map((unit) => ({ kind: "service", unit })),
  }),
};
