// kubelet's flags and config file. Flags override the file, so we set no default flag where the user's config has a value.
import { toYaml } from "../../basics/formats";
import { NODE_PATHS, UNITS } from "../../basics/node-paths";
import { warningIf } from "../../basics/notices";
import { problemIf, unlessRefused } from "../../basics/problems";
import type { Problem } from "../../basics/problems";
import { fieldAt, mergeDeep, sortKeys } from "../../basics/tree";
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

type Flags = Readonly<Record<string, string>>;

/** Left to its flag defaults, kubelet would let anyone on the network run commands in pods. */
const DEFAULT_FLAGS: Flags = {
  "anonymous-auth": "false",
  "authentication-token-webhook": "true",
  "authorization-mode": "Webhook",
  "client-ca-file": NODE_PATHS.caCert,
  "cluster-domain": "cluster.local",
  kubeconfig: "/var/lib/kubelet/kubeconfig",
  "read-only-port": "0",
  "rotate-certificates": "true",
};

/** Our default flags that still hold: not those that the contract takes out, or whose value is in the user's `config`. */
export function defaultsLeft(contract: Contract, config: unknown, flags: Flags): Flags {
  const holds = (name: string): boolean => !contract.omittedKubeletFlags?.includes(name) && !isSetIn(config, name);
  return Object.fromEntries(Object.entries(flags).filter(([name]) => holds(name)));
}

export function asArguments(flags: Flags): Flags {
  return Object.fromEntries(Object.entries(sortKeys(flags)).map(([name, value]) => [`--${name}`, value]));
}

/** All of kubelet's flags but its labels, with their `--`. The contract's win over the defaults. */
export function kubeletFlags(contract: Contract, config: unknown, defaults: Flags): Flags {
  const { clusterDns, taints, kubeletConfig } = contract;
  const ours = { ...DEFAULT_FLAGS, ...defaults, ...(clusterDns ? { "cluster-dns": clusterDns } : {}) };
  return asArguments({
    ...defaultsLeft(contract, config, ours),
    ...(taints.length > 0 ? { "register-with-taints": taints.join(",") } : {}),
    ...(kubeletConfig ? { config: NODE_PATHS.kubeletConfig } : {}),
    ...contract.kubeletFlags,
  });
}

/** All that the user has set in kubelet's config: by `kubeletConfig`, and in the spec's files that a flag names. */
export function usersKubeletConfig(contract: Contract, { files }: Spec, sources: Sources): unknown {
  const { kubeletConfig, kubeletFlags } = contract;
  const folder = kubeletFlags["config-dir"]?.replace(/\/*$/, "/");
  const named = files.filter(
    ({ path }) => path === kubeletFlags.config || (folder && path.startsWith(folder) && path.endsWith(".conf")),
  );
  // A file that cannot be read is reported with the spec's files, and one that is not YAML by kubelet.
  const configs = named.map((file) => unlessRefused(() => readUserData(readContent(file, sources).toString())));
  return [kubeletConfig, ...configs].reduce(mergeDeep, {});
}

export function isSetIn(config: unknown, flag: string): boolean {
  const field = fieldOfFlag(flag);
  // A certificate that kubelet asks the cluster for takes the place of one on disk.
  const isReplaced = /^tls-(cert|private-key)-file$/.test(flag) && fieldAt(config, "serverTLSBootstrap") === true;
  return isReplaced || (field !== undefined && fieldAt(config, ...field) !== undefined);
}

/** The fields of `kubeletConfig` that these flags would override. */
export function findOverridden(
  { kubeletConfig }: Contract,
  flags: readonly string[],
  why: (flag: string) => string,
): Problem[] {
  return flags.flatMap((flag) => {
    const field = fieldOfFlag(flag);
    if (!field || fieldAt(kubeletConfig, ...field) === undefined) return [];
    return [{ path: ["contract", "kubeletConfig", ...field], message: why(flag) }];
  });
}

export function contributeKubeletConfig(contract: Contract, { files }: Spec): Contribution {
  const { kubeletConfig, kubeletFlags: flags, taints } = contract;
  const configFlag = ["contract", "kubeletFlags", "config"];
  if (!kubeletConfig) {
    const namesImageFile = flags.config !== undefined && !files.some(({ path }) => path === flags.config);
    const message =
      "names a file that is not in files, so our default flags, such as cluster-domain, override it. Use contract.kubeletConfig, or take such a flag out with null";
    return { warnings: warningIf(namesImageFile, "overridden", configFlag, message) };
  }
  const file = textFile(NODE_PATHS.kubeletConfig, "0600", toYaml({ ...KUBELET_CONFIG_HEADER, ...kubeletConfig }));
  const taintFlags = taints.length > 0 ? ["register-with-taints"] : [];
  return {
    files: filesFrom("contract", [file]),
    actions: [{ kind: "try-restart", subject: UNITS.kubelet, paths: [file.path] }],
    problems: [
      ...problemIf("config" in flags, configFlag, "would take the place of kubeletConfig; keep one"),
      ...findOverridden(contract, Object.keys(flags), (flag) => `is overridden by the flag ${flag}; keep one`),
      ...findOverridden(contract, taintFlags, () => "is overridden by contract.taints; keep one"),
    ],
  };
}
