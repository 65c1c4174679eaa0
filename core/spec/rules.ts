// The rules between a spec's fields, and what is only worth a warning.
import type { FieldPath, Problem } from "../problems";
import { readCertificates } from "./certificates";
import type { Contract } from "./contract";
import type { HotfixSpec } from "./hotfix";
import { isPlaceholder } from "./placeholders";
import type { Spec } from "./schema";

/** Kubelet flags, by the first minor release that exits on them. */
const REMOVED_FLAGS: Readonly<Record<number, readonly string[]>> = {
  24: ["network-plugin", "cni-bin-dir", "cni-conf-dir", "dynamic-config-dir", "non-masquerade-cidr"],
  27: ["container-runtime"],
  31: ["keep-terminated-pod-volumes"],
  35: ["pod-infra-container-image"],
};

const EXPIRY_WARNING_MS = 30 * 24 * 60 * 60 * 1000;

export function problemIf(condition: unknown, path: FieldPath, message: string): Problem[] {
  return condition ? [{ path, message }] : [];
}

function checkFlags({ kubernetesVersion = "", kubeletFlags }: Contract): Problem[] {
  const minor = Number(kubernetesVersion.split(".")[1]);
  return Object.entries(REMOVED_FLAGS).flatMap(([release, flags]) =>
    flags.flatMap((flag) =>
      problemIf(
        minor >= Number(release) && flag in kubeletFlags,
        ["contract", "kubeletFlags", flag],
        `was removed in Kubernetes 1.${release}, and kubelet exits on it; leave it out`,
      ),
    ),
  );
}

function checkDelivery(hotfix: HotfixSpec): Problem[] {
  if (hotfix.delivery === "url") return problemIf(!hotfix.url, ["hotfix", "url"], "is required with delivery: url");
  return (["url", "follow", "proxy", "timeoutSeconds"] as const).flatMap((field) =>
    problemIf(hotfix[field], ["hotfix", field], "has no effect without delivery: url"),
  );
}

export function checkRules({ contract, provisioner, hotfix }: Spec): Problem[] {
  return [
    ...problemIf(provisioner && !contract, ["contract"], "is required with a provisioner"),
    ...problemIf(
      contract && !contract.bootstrapToken && provisioner?.kind !== "flex",
      ["contract", "bootstrapToken"],
      "is required",
    ),
    ...(contract ? checkFlags(contract) : []),
    ...(hotfix ? checkDelivery(hotfix) : []),
  ];
}

export function findExpiries(contract: Contract | undefined, now: number): Problem[] {
  if (!contract) return [];
  const { caCert, bootstrapTokenExpiry = "" } = contract;
  const tokenLife = Date.parse(bootstrapTokenExpiry) - now;
  return [
    ...(isPlaceholder(caCert) ? [] : readCertificates(caCert)).flatMap(({ validTo }) =>
      problemIf(Date.parse(validTo) < now, ["contract", "caCert"], `expired on ${validTo}; nodes will not trust it`),
    ),
    ...problemIf(
      tokenLife < EXPIRY_WARNING_MS,
      ["contract", "bootstrapTokenExpiry"],
      `the token ${tokenLife < 0 ? "expired" : "expires"} at ${bootstrapTokenExpiry}; no node can join with it after that`,
    ),
  ];
}

/** For provisioners that download the kubelet of that version. */
export function requireFullVersion({ kubernetesVersion = "" }: Contract, provisioner: string): Problem[] {
  return problemIf(
    !/^1\.\d+\.\d/.test(kubernetesVersion) && !isPlaceholder(kubernetesVersion),
    ["contract", "kubernetesVersion"],
    `is required by the ${provisioner} provisioner, in full, such as 1.34.3`,
  );
}
