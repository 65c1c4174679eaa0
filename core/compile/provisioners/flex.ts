// The flex provisioner: the config of aks-flex-node.
import { AKS_LABELS } from "../../basics/aks-labels";
import { hasReadOnlyUsr } from "../../basics/distros";
import { toBase64, toJson } from "../../basics/formats";
import { derive } from "../../basics/marks";
import { NODE_PATHS, UNITS } from "../../basics/node-paths";
import { warning, warningIf } from "../../basics/notices";
import type { Notice } from "../../basics/notices";
import { problemIf } from "../../basics/problems";
import type { Problem } from "../../basics/problems";
import { fieldAt, mergeDeep } from "../../basics/tree";
import { textFile } from "../../plan/plan";
import type { Contract } from "../../spec/contract";
import type { FileSpec } from "../../spec/files";
import type { FlexProvisioner } from "../../spec/provisioners";
import { findOverlaps, requireFullVersion } from "../../spec/rules";
import type { Spec } from "../../spec/schema";
import { filesFrom } from "../contributor";
import type { Contribution } from "../contributor";

/** The flags that the agent takes and does not pass on, each with its place in the agent's config. */
const HELD_BACK = {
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
function findUnreachable(contract: Contract, flex: FlexProvisioner, files: readonly FileSpec[]): Notice[] {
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

/** The agent takes no free-form flags, only these. All but the last are numbers. */
const FLAGS: readonly string[] = [...Object.keys(HELD_BACK), "node-ip"];

function agentConfig(contract: Contract, flex: FlexProvisioner, { nspawn }: Spec): unknown {
  const number = (flag: keyof typeof HELD_BACK): number | string | undefined => {
    const value = contract.kubeletFlags[flag];
    return value && derive([value], () => Number(value));
  };
  const services = nspawn?.additionalRequiredServices ?? [];
  return {
    azure: {
      targetCluster: { resourceId: flex.clusterResourceId, location: flex.location },
      targetAgentPoolName: flex.agentPoolName,
      tenantId: flex.tenantId,
      bootstrapToken: contract.bootstrapToken && { token: contract.bootstrapToken },
      managedIdentity: flex.managedIdentity,
      servicePrincipal: flex.servicePrincipal && { ...flex.servicePrincipal, tenantId: flex.tenantId },
      arc: { enabled: flex.arc !== undefined, ...flex.arc },
    },
    bootstrap: services.length > 0 ? { additionalRequiredServices: services } : undefined,
    components: { kubernetes: contract.kubernetesVersion },
    networking: contract.clusterDns && { dnsServiceIP: contract.clusterDns },
    node: {
      labels: contract.labels,
      taints: contract.taints,
      maxPods: number("max-pods"),
      kubelet: {
        clusterFQDN: contract.apiServer.replace("https://", ""),
        caCertData: toBase64(contract.caCert),
        verbosity: number("v"),
        imageGCHighThreshold: number("image-gc-high-threshold"),
        imageGCLowThreshold: number("image-gc-low-threshold"),
        nodeIP: contract.kubeletFlags["node-ip"],
      },
    },
  };
}

function checkFlag([flag, value]: readonly [string, string]): Problem[] {
  const path = ["contract", "kubeletFlags", flag];
  if (!FLAGS.includes(flag))
    return [{ path, message: `cannot reach the flex agent, which takes only ${FLAGS.join(", ")}` }];
  // The agent reads 0 as "use my default".
  const isValid = flag === "node-ip" || /^[1-9]\d{0,8}$/.test(value);
  return problemIf(!isValid, path, "must be a whole number above 0 for the flex agent");
}

function checkIdentity(contract: Contract, flex: FlexProvisioner): Problem[] {
  const identities = [flex.arc, flex.managedIdentity, flex.servicePrincipal].filter(Boolean).length;
  return [
    ...problemIf(identities > 1, ["provisioner"], "may have only one of arc, managedIdentity and servicePrincipal"),
    ...problemIf(
      !contract.bootstrapToken && !flex.managedIdentity && !flex.servicePrincipal,
      ["contract", "bootstrapToken"],
      flex.arc
        ? "is required with arc, which registers the host with Azure but gives kubelet no way to sign in"
        : "is required, unless the provisioner has a managedIdentity or a servicePrincipal",
    ),
    ...problemIf(
      (flex.arc ?? flex.servicePrincipal) && !flex.tenantId,
      ["provisioner", "tenantId"],
      "is required with arc or servicePrincipal",
    ),
  ];
}

export function contributeFlex(contract: Contract, flex: FlexProvisioner, spec: Spec): Contribution {
  const config = agentConfig(contract, flex, spec);
  const text = toJson(mergeDeep(flex.extraConfig, config));
  return {
    files: filesFrom("contract", [textFile(NODE_PATHS.flexConfig, "0600", text)]),
    actions: [{ kind: "try-restart", subject: UNITS.flexAgent }],
    problems: [
      ...problemIf(
        hasReadOnlyUsr(spec.distro),
        ["provisioner", "kind"],
        `flex needs its agent at ${NODE_PATHS.flexAgent}, and /usr is read-only on ${spec.distro}; use custom or aks`,
      ),
      ...problemIf(
        /\/resourceGroups\/[^/]*[^\w./-]/i.test(flex.clusterResourceId),
        ["provisioner", "clusterResourceId"],
        "names a resource group that the flex agent refuses; it takes only ASCII letters, digits, _, . and -",
      ),
      ...Object.keys(contract.kubeletConfig ?? {}).map((field) => ({
        path: ["contract", "kubeletConfig", field],
        message: "cannot reach the worker's kubelet, whose config the flex agent writes itself",
      })),
      ...requireFullVersion(contract, "flex"),
      ...checkIdentity(contract, flex),
      ...Object.entries(contract.kubeletFlags).flatMap(checkFlag),
      ...findOverlaps(config, flex.extraConfig),
    ],
    warnings: findUnreachable(contract, flex, spec.files),
  };
}
