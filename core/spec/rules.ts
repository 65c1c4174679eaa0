// The rules between a spec's fields, and what is only worth a warning.
import { warningIf } from "../basics/notices";
import type { Findings, Notice } from "../basics/notices";
import { problemIf, unlessRefused } from "../basics/problems";
import type { FieldPath, Problem } from "../basics/problems";
import { isRecord } from "../basics/tree";
import { readCertificates } from "./fields";
import type { Contract } from "./contract";
import { checkConfigAgainstRelease } from "./kubelet-config";
import { checkFlagsAgainstRelease } from "./kubelet-flags";
import type { Spec } from "./schema";

const EXPIRY_WARNING_MS = 30 * 24 * 60 * 60 * 1000;

const LOOPBACK = /^https:\/\/(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])(:|$)/;

export function checkContractRules({ contract, provisioner }: Spec): Findings {
  if (!contract)
    return { problems: problemIf(provisioner, ["contract"], "is required with a provisioner"), warnings: [] };
  const { kubeletFlags, omittedKubeletFlags = [], kubernetesVersion, apiServer, bootstrapToken } = contract;
  const isFlex = provisioner?.kind === "flex";
  // The flex agent takes only a few flags, and has its own check of them.
  const given = isFlex ? [] : Object.keys(kubeletFlags);
  const flags = checkFlagsAgainstRelease(given, omittedKubeletFlags, kubernetesVersion);
  const config = checkConfigAgainstRelease(contract.kubeletConfig ?? {}, kubernetesVersion);
  const noToken = problemIf(!bootstrapToken && !isFlex, ["contract", "bootstrapToken"], "is required");
  return {
    problems: [...noToken, ...flags.problems, ...config.problems],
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

export function findExpiries({ caCert, bootstrapTokenExpiry = "" }: Contract, now: number): Notice[] {
  const tokenLife = Date.parse(bootstrapTokenExpiry) - now;
  // The schema has read them already, so only a mark fails here.
  const certificates = unlessRefused(() => readCertificates(caCert)) ?? [];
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

/** An escape hatch must not contradict a typed field, or `bootstrap.yaml` would be untrue. */
export function findOverlaps(
  typed: unknown,
  extra: unknown,
  path: FieldPath = ["provisioner", "extraConfig"],
): Problem[] {
  if (typed === undefined || extra === undefined) return [];
  if (!isRecord(typed) || !isRecord(extra))
    return [{ path, message: "is set from the spec's own fields; take it out of extraConfig, and use those" }];
  return Object.entries(typed).flatMap(([key, value]) => findOverlaps(value, extra[key], [...path, key]));
}
