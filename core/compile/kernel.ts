// `sysctls` and `kernelModules`. Their folders' own actions put them into effect.
import { toLines } from "../basics/formats";
import { isMarked } from "../basics/marks";
import { NODE_PATHS } from "../basics/node-paths";
import { warningIf } from "../basics/notices";
import { textFile } from "../plan/plan";
import { filesFrom } from "./contributor";
import type { ContributedFile, Contributor } from "./contributor";

/** kubelet sets these when it starts, or exits if it is to protect the kernel's defaults. */
const KUBELET_SYSCTLS: ReadonlyMap<string, string> = new Map([
  ["vm.overcommit_memory", "1"],
  ["vm.panic_on_oom", "0"],
  ["kernel.panic", "10"],
  ["kernel.panic_on_oops", "1"],
  ["kernel.keys.root_maxkeys", "1000000"],
  ["kernel.keys.root_maxbytes", "25000000"],
]);

function fileOfLines(field: "sysctls" | "kernelModules", lines: readonly string[]): ContributedFile[] {
  return lines.length > 0 ? filesFrom(field, [textFile(NODE_PATHS[field], "0644", toLines(...lines))]) : [];
}

/** Their folders' own actions put them into effect. */
export const kernel: Contributor = {
  reads: ["sysctls", "kernelModules"],
  contribute({ sysctls = {}, kernelModules = [], contract }) {
    const settings = Object.entries(sysctls).map(([key, value]) => `${key} = ${value}`);
    return {
      files: [...fileOfLines("sysctls", settings), ...fileOfLines("kernelModules", [...new Set(kernelModules)])],
      warnings: Object.entries(sysctls).flatMap(([key, value]) => {
        const needed = KUBELET_SYSCTLS.get(key) ?? value;
        const message = `will not hold: kubelet sets it to ${needed} when it starts. With protect-kernel-defaults, kubelet exits instead`;
        return warningIf(contract && needed !== value && !isMarked(value), "overwritten", ["sysctls", key], message);
      }),
    };
  },
};
