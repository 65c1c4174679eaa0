// The user's own `cloudConfig` or `ignition`. Custom data carries it beside the plan, so here it only claims its paths.
import { usesIgnition } from "../basics/distros";
import { isMarked } from "../basics/marks";
import { NODE_PATHS, UNITS } from "../basics/node-paths";
import { collect, problemIf } from "../basics/problems";
import { cloudConfigPaths, ignitionPaths } from "../input/user-data";
import { userDataOf } from "../spec/user-data";
import type { Contributor } from "./contributor";

function isOurs(path: string): boolean {
  return path.startsWith(`${NODE_PATHS.state}/`) || path === `${NODE_PATHS.units}/${UNITS.firstBoot}`;
}

/** Custom data carries the user's own config beside the plan, so here it only claims its paths. */
export const userData: Contributor = {
  reads: ["cloudConfig", "ignition", "distro"],
  contribute(spec) {
    const [own, other, pathsIn] = usesIgnition(spec.distro)
      ? (["ignition", "cloudConfig", ignitionPaths] as const)
      : (["cloudConfig", "ignition", cloudConfigPaths] as const);
    const text = userDataOf(spec)[own];
    const problems = problemIf(spec[other] !== undefined, [other], `is never read on ${spec.distro}; use ${own}`);
    const paths = text === undefined || isMarked(text) ? [] : (collect(problems, [own], () => pathsIn(text)) ?? []);
    for (const path of paths.filter(isOurs))
      problems.push({ path: [own], message: `${path} is one of the applier's own files` });
    return { claims: [...new Set(paths)].map((path) => ({ path, field: [own] })), problems };
  },
};
