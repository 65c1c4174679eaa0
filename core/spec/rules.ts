// The rules between a spec's fields, and what is only worth a warning.
import { warningIf } from "../basics/notices";
import type { Findings, Notice } from "../basics/notices";
import { collect, problemIf } from "../basics/problems";
import type { Problem } from "../basics/problems";
import { readCertificates } from "./certificates";
import type { Contract } from "./contract";
import type { HotfixSpec } from "./hotfix";
import { checkConfigAgainstRelease } from "./kubelet-config";
import { checkFlagsAgainstRelease } from "./kubelet-flags";
import type { Spec } from "./schema";

const EXPIRY_WARNING_MS = 30 * 24 * 60 * 60 * 1000;

const LOOPBACK = /^https:\/\/(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])(:|$)/;

function checkContract(contract: Contract, isFlex: boolean): Findings {
  const { kubeletFlags, omittedKubeletFlags = [], kubernetesVersion, apiServer, bootstrapToken } = contract;
  // The flex agent takes only a few flags, and has its own check of them.
  const given = isFlex ? [] : Object.keys(kubeletFlags);
  const flags = checkFlagsAgainstRelease(given, omittedKubeletFlags, kubernetesVersion);
  const config = checkConfigAgainstRelease(contract.kubeletConfig ?? {}, kubernetesVersion);
  return {
    problems: [
      ...problemIf(!bootstrapToken && !isFlex, ["contract", "bootstrapToken"], "is required"),
      ...flags.problems,
      ...config.problems,
    ],
    warnings: [
      ...warningIf(
        LOOPBACK.test(apiServer),
        "loopback",
        ["contract", "apiServer"],
        "is a loopback address, which on a node is the node itself; give the address at which nodes reach the API server",
      ),
      ...findExpiries(contract, Date.now()),
      ...flags.warnings,
      ...config.warnings,
    ],
  };
}

export function checkDelivery(hotfix: HotfixSpec): Problem[] {
  if (hotfix.delivery === "url") return problemIf(!hotfix.url, ["hotfix", "url"], "is required with delivery: url");
  return (["url", "follow", "proxy", "timeoutSeconds"] as const).flatMap((field) =>
    problemIf(hotfix[field], ["hotfix", field], "has no effect without delivery: url"),
  );
}

export function checkContractRules({ contract, provisioner }: Spec): Findings {
  const { problems = [], warnings = [] } = contract ? checkContract(contract, provisioner?.kind === "flex") : {};
  return {
    problems: [...problemIf(provisioner && !contract, ["contract"], "is required with a provisioner"), ...problems],
    warnings,
  };
}

export function findExpiries({ caCert, bootstrapTokenExpiry = "" }: Contract, now: number): Notice[] {
  const tokenLife = Date.parse(bootstrapTokenExpiry) - now;
  // The schema has read them already, so only a mark fails here.
  const certificates = collect([], [], () => readCertificates(caCert)) ?? [];
  return [
    ...certificates.flatMap(({ validTo }) =>
      warningIf(
        Date.parse(validTo) < now,
        "expiry",
        ["contract", "caCert"],
        `expired on ${validTo}; nodes will not trust it`,
      ),
    ),
    ...warningIf(
      tokenLife < EXPIRY_WARNING_MS,
      "expiry",
      ["contract", "bootstrapTokenExpiry"],
      `the token ${tokenLife < 0 ? "expired" : "expires"} at ${bootstrapTokenExpiry}; no node can join with it after that`,
    ),
  ];
}

/** For provisioners that download the kubelet of that version. */
export function requireFullVersion({ kubernetesVersion = "" }: Contract, provisioner: string): Problem[] {
  return problemIf(
    !/^1\.\d+\.\d/.test(kubernetesVersion),
    ["contract", "kubernetesVersion"],
    `is required by the ${provisioner} provisioner, in full, such as 1.34.3`,
  );
}
