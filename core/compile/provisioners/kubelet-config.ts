// kubelet's config file. Flags override it, so we must not set a default flag where the user's config has a value.
import { toYaml } from "../../basics/formats";
import { NODE_PATHS, UNITS } from "../../basics/node-paths";
import { warningIf } from "../../basics/notices";
import { collect, problemIf } from "../../basics/problems";
import type { Problem } from "../../basics/problems";
import { fieldAt, mergeDeep } from "../../basics/tree";
import { readUserData } from "../../input/user-data";
import { textFile } from "../../plan/plan";
import type { Contract } from "../../spec/contract";
import { KUBELET_CONFIG_HEADER } from "../../spec/kubelet-config";
import { fieldOfFlag } from "../../spec/kubelet-fields";
import type { Spec } from "../../spec/schema";
import { filesFrom } from "../contributor";
import type { Contribution } from "../contributor";
import { readContent } from "../sources";
import type { Sources } from "../sources";

/** All that the user has set in kubelet's config: by `kubeletConfig`, and in the spec's files that a flag names. */
export function usersKubeletConfig(
  { kubeletConfig, kubeletFlags }: Contract,
  { files }: Spec,
  sources: Sources,
): unknown {
  const folder = kubeletFlags["config-dir"]?.replace(/\/*$/, "/");
  const named = files.filter(
    ({ path }) => path === kubeletFlags.config || (folder && path.startsWith(folder) && path.endsWith(".conf")),
  );
  // A file that cannot be read is reported with the spec's files, and one that is not YAML by kubelet.
  const configs = named.map((file) => collect([], [], () => readUserData(readContent(file, sources).toString())));
  return [kubeletConfig, ...configs].reduce(mergeDeep, {});
}

export function isSetIn(config: unknown, flag: string): boolean {
  const field = fieldOfFlag(flag);
  // A certificate that kubelet asks the cluster for takes the place of one on disk.
  const isReplaced = /^tls-(cert|private-key)-file$/.test(flag) && fieldAt(config, "serverTLSBootstrap") === true;
  return isReplaced || (field !== undefined && fieldAt(config, ...field) !== undefined);
}

/** The fields that these flags would override. */
export function findOverridden(
  config: unknown,
  flags: readonly string[],
  message: (flag: string) => string,
): Problem[] {
  return flags.flatMap((flag) => {
    const field = fieldOfFlag(flag) ?? [];
    return problemIf(
      field.length > 0 && fieldAt(config, ...field) !== undefined,
      ["contract", "kubeletConfig", ...field],
      message(flag),
    );
  });
}

export function contributeKubeletConfig(
  { kubeletConfig, kubeletFlags, taints }: Contract,
  { files }: Spec,
): Contribution {
  if (!kubeletConfig) {
    const namesImageFile = kubeletFlags.config !== undefined && !files.some(({ path }) => path === kubeletFlags.config);
    return {
      warnings: warningIf(
        namesImageFile,
        "overridden",
        ["contract", "kubeletFlags", "config"],
        "names a file that is not in files, so our default flags, such as cluster-domain, override it. Use contract.kubeletConfig, or take such a flag out with null",
      ),
    };
  }
  const file = textFile(NODE_PATHS.kubeletConfig, "0600", toYaml({ ...KUBELET_CONFIG_HEADER, ...kubeletConfig }));
  return {
    files: filesFrom("contract", [file]),
    actions: [{ kind: "try-restart", subject: UNITS.kubelet, paths: [file.path] }],
    problems: [
      ...problemIf(
        "config" in kubeletFlags,
        ["contract", "kubeletFlags", "config"],
        "would take the place of kubeletConfig; keep one",
      ),
      ...findOverridden(
        kubeletConfig,
        Object.keys(kubeletFlags),
        (flag) => `is overridden by the flag ${flag}; keep one`,
      ),
      ...findOverridden(
        kubeletConfig,
        taints.length > 0 ? ["register-with-taints"] : [],
        () => "is overridden by contract.taints; keep one",
      ),
    ],
  };
}
