// Warnings about a FlexNode's arguments that will not have the effect that they seem to have.
import { AKS_LABELS, isAksServer } from "../../core/basics/aks-labels";
import type { CompiledSpec } from "../../core/compile/compile";
import { findFirstBootOnly } from "../../core/compile/first-boot";
import { formatProblem, problemIf } from "../../core/basics/problems";
import type { Problem } from "../../core/basics/problems";
import type { ParsedHostOptions } from "./host-plan";

const WORKER_UNITS: readonly string[] = ["kubelet.service", "containerd.service"];

/** The config has shown its own warnings, `shared`, so they are not repeated for each host. */
export function hostWarnings(
  compiled: CompiledSpec,
  shared: readonly Problem[],
  { actual: { restart = [], drain }, hasCluster }: ParsedHostOptions,
  hasNodeName: boolean,
): Problem[] {
  const { contract, provisioner } = compiled.spec;
  const shown = new Set(shared.map(formatProblem));
  const isUnknownToAks =
    contract &&
    isAksServer(contract.apiServer) &&
    !(AKS_LABELS.managed in contract.labels) &&
    !(AKS_LABELS.resourceGroup in contract.labels);
  return [
    ...findFirstBootOnly(compiled),
    ...compiled.warnings.filter((warning) => !shown.has(formatProblem(warning))),
    ...restart.flatMap((unit, index) =>
      problemIf(
        provisioner?.kind === "flex" && WORKER_UNITS.includes(unit),
        ["restart", index],
        `restarts the host's own ${unit}, not the one in the worker's machine`,
      ),
    ),
    ...problemIf(
      hasNodeName && !contract && !hasCluster,
      ["nodeName"],
      "has no effect, because the config has no contract",
    ),
    ...problemIf(drain && !hasCluster, ["drain"], "has no effect without cluster"),
    ...problemIf(
      !hasCluster && compiled.plan.actions.some(({ kind }) => kind === "drain"),
      ["cluster"],
      "is not set, so a change that asks for a drain or a reboot goes ahead with no drain, while the Node's pods are running",
    ),
    ...problemIf(
      provisioner?.kind === "custom" && isUnknownToAks,
      ["labels"],
      `AKS deletes the Node of a host that it cannot find among its VMs. Unless this host is in the cluster's node resource group, add the label ${AKS_LABELS.managed}=false`,
    ),
  ];
}
