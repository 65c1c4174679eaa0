// Warnings about settings that never reach a flex host's worker.
import { AKS_LABELS } from "../../basics/aks-labels";
import { warning, warningIf } from "../../basics/notices";
import type { Notice } from "../../basics/notices";
import { fieldAt } from "../../basics/tree";
import type { Contract } from "../../spec/contract";
import type { FileSpec } from "../../spec/files";
import type { FlexProvisioner } from "../../spec/provisioners";

/** The flags that the agent takes and does not pass on, each with its place in the agent's config. */
const HELD_BACK: Readonly<Record<string, readonly string[]>> = {
  "max-pods": ["node", "maxPods"],
  v: ["node", "kubelet", "verbosity"],
  "image-gc-high-threshold": ["node", "kubelet", "imageGCHighThreshold"],
  "image-gc-low-threshold": ["node", "kubelet", "imageGCLowThreshold"],
};

const AGENT_LABELS: readonly string[] = [
  AKS_LABELS.managed,
  AKS_LABELS.agentPool,
  AKS_LABELS.mode,
  AKS_LABELS.poolType,
];

const WORKER_FILES =
  /^\/(etc\/(containerd|kubernetes|cni)\/|opt\/cni\/|var\/lib\/kubelet\/|etc\/default\/kubelet$)|\/systemd\/system\/(kubelet|containerd)\.service(\.d\/|$)/;
const MACHINE_FILES = /^\/(var\/lib\/machines\/kube[12]|etc\/systemd\/system\/systemd-nspawn@kube[12]\.service\.d)\//;

function checkFile({ path }: FileSpec, index: number): Notice[] {
  const field = ["files", index, "path"];
  return [
    ...warningIf(
      WORKER_FILES.test(path),
      "not-in-worker",
      field,
      "is written on the host, but the worker's kubelet and containerd run in a machine with files of its own, and will not see it",
    ),
    ...warningIf(
      MACHINE_FILES.test(path),
      "owned-by-agent",
      field,
      "is in a folder of the flex agent's. The agent's preflight fails if that folder exists, and each repave deletes it; " +
        "put a machine's drop-ins under /usr/local/lib/systemd/system",
    ),
  ];
}

/** The settings that never reach the worker. */
export function findUnreachable(contract: Contract, flex: FlexProvisioner, files: readonly FileSpec[]): Notice[] {
  const { kubeletFlags, omittedKubeletFlags = [], labels } = contract;
  const heldBack = Object.entries(HELD_BACK).flatMap(([flag, field]) => [
    ...(flag in kubeletFlags ? [["contract", "kubeletFlags", flag]] : []),
    ...(fieldAt(flex.extraConfig, ...field) === undefined ? [] : [["provisioner", "extraConfig", ...field]]),
  ]);
  const notPassedOn = "is taken by the flex agent, which does not pass it on to kubelet";
  const chosen = "has no effect, because the flex agent chooses kubelet's flags itself";
  const owned =
    "is a label that the flex agent owns: it sets its own value, and newer releases refuse the config; leave it out";
  return [
    ...heldBack.map((path) => warning("not-in-worker", path, notPassedOn)),
    ...omittedKubeletFlags.map((flag) => warning("no-effect", ["contract", "kubeletFlags", flag], chosen)),
    ...AGENT_LABELS.flatMap((key) => warningIf(key in labels, "owned-by-agent", ["contract", "labels", key], owned)),
    ...files.flatMap(checkFile),
  ];
}
