// A NodeConfig on one host: what the host adds to it, what does not fit, and what people are told of that.
import { AKS_LABELS, isAksServer } from "../../core/basics/aks-labels";
import { showMarks, UNKNOWN } from "../../core/basics/marks";
import { warningIf } from "../../core/basics/notices";
import { formatProblem, refuse } from "../../core/basics/problems";
import type { Notice } from "../../core/basics/notices";
import { fieldAt } from "../../core/basics/tree";
import { inWords } from "../../core/basics/words";
import { findFirstBootOnly } from "../../core/compile/first-boot";
import { nodeNameOf } from "../../core/compile/contract";
import type { Compilation } from "../../core/compile/masked";
import { DOMAIN } from "../../core/spec/labels";
import type { Spec } from "../../core/spec/schema";
import { compileConfig } from "../config/node-config";
import type { CompiledConfig, NodeConfig } from "../config/node-config";
import { explained } from "../errors";
import { resolveInputs } from "../inputs";
import type { FlexHost, FlexNodeArgs, HostArgs } from "./flex-node-args";

const WORKER_UNITS: readonly string[] = ["kubelet.service", "containerd.service"];

type Additions = Pick<FlexHost, "nodeName" | "labels" | "taints">;

/** The host's additions, each where the spec keeps it. */
function layerOf({ nodeName, labels, taints }: Additions, { provisioner }: Spec): unknown {
  if (nodeName === undefined) return { contract: { labels, taints } };
  return provisioner?.kind === "flex"
    ? { contract: { labels, taints }, provisioner: { extraConfig: { agent: { nodeName } } } }
    : { contract: { labels, taints, kubeletFlags: { "hostname-override": nodeName } } };
}

function checkNodeName(name: unknown): void {
  if (name === undefined || name === UNKNOWN || (typeof name === "string" && DOMAIN.test(name))) return;
  refuse("must be lower-case letters, digits, - and ., with a letter or digit at each end, such as edge-1", [
    "nodeName",
  ]);
}

/** What a host adds is the top layer. */
export function withHost(label: string, config: NodeConfig, additions: Additions): Promise<CompiledConfig> {
  const given = Promise.all([config.layers, config.compiled, resolveInputs(additions.nodeName)]);
  return given.then(([layers, compiled, nodeName]) => {
    explained(label, () => checkNodeName(nodeName.value));
    const spec = compiled.compilation?.actual.spec;
    const hasLabelsOrTaints = additions.labels !== undefined || additions.taints !== undefined;
    if (!spec || !(hasLabelsOrTaints || (spec.contract && additions.nodeName !== undefined))) return compiled;

    return resolveInputs(layerOf(additions, spec)).then((host) =>
      explained(label, () => {
        if (!spec.contract) refuse("labels and taints need a config with a contract");
        return compileConfig([...layers, host], config.sources);
      }),
    );
  });
}

export function checkHost({ contract, provisioner }: Spec, agent: HostArgs["agent"], hasCluster: boolean): void {
  const field = ["config", "provisioner"];
  if (provisioner?.kind === "aks")
    refuse("aks provisions new AKS images only. For a running host, use kind: flex or kind: custom", field);
  if (contract && !provisioner)
    refuse(
      'must be named: {kind: "flex", …} for the nspawn worker, or {kind: "custom"} to run kubelet on the host itself',
      field,
    );
  if (agent && provisioner?.kind !== "flex") refuse("needs a config with the flex provisioner", ["agent"]);
  if (agent?.upgrade && !hasCluster) refuse("needs cluster, to drain the host before its reset", ["agent", "upgrade"]);
}

/** The config has shown its own warnings, so they are not repeated for each host. */
export function hostWarnings(
  host: CompiledConfig,
  config: CompiledConfig,
  { cluster, drain, nodeName }: FlexNodeArgs,
  restart: readonly string[] = [],
): Notice[] {
  const compiled = host.compilation?.actual;
  if (!compiled) return [];
  const { contract, provisioner } = compiled.spec;
  const shown = new Set(config.compilation?.actual.warnings.map(formatProblem));
  const isKnownToAks = [AKS_LABELS.managed, AKS_LABELS.resourceGroup].some(
    (label) => label in (contract?.labels ?? {}),
  );
  return [
    ...findFirstBootOnly(compiled),
    ...compiled.warnings.filter((warning) => !shown.has(formatProblem(warning))),
    ...restart.flatMap((unit, index) =>
      warningIf(
        provisioner?.kind === "flex" && WORKER_UNITS.includes(unit),
        "not-in-worker",
        ["restart", index],
        `restarts the host's own ${unit}, not the one in the worker's machine`,
      ),
    ),
    ...warningIf(
      nodeName !== undefined && !contract && !cluster,
      "no-effect",
      ["nodeName"],
      "has no effect, because the config has no contract",
    ),
    ...warningIf(drain && !cluster, "no-effect", ["drain"], "has no effect without cluster"),
    ...warningIf(
      !cluster && compiled.plan.actions.some(({ kind }) => kind === "drain"),
      "no-cluster",
      ["cluster"],
      "is not set, so a change that asks for a drain or a reboot goes ahead with no drain, while the Node's pods are running",
    ),
    ...warningIf(
      provisioner?.kind === "custom" && contract && isAksServer(contract.apiServer) && !isKnownToAks,
      "unknown-to-aks",
      ["labels"],
      `AKS deletes the Node of a host that it cannot find among its VMs. Unless this host is in the cluster's node resource group, add the label ${AKS_LABELS.managed}=false`,
    ),
  ];
}

/** Lists what `own` adds and removes. As in kubectl, a trailing `-` marks a removal. */
function additions(shared: readonly string[] = [], own: readonly string[] = []): string {
  const nameOf = (item: string): string => item.replace(/=.*/s, "");
  const removed = shared.map(nameOf).filter((name) => !own.map(nameOf).includes(name));
  return showMarks([...own.filter((item) => !shared.includes(item)), ...removed.map((name) => `${name}-`)].join(" "));
}

/** What a diff shows on a host: its own arguments. Its config shows the rest, once for all hosts. */
export function hostSettings(
  host: Compilation,
  config: Compilation,
  masked: unknown,
): Record<string, string | undefined> {
  const [own, shared] = [host.masked.spec, config.masked.spec];
  const labelsOf = ({ contract }: Spec): string[] =>
    Object.entries(contract?.labels ?? {}).map((label) => showMarks(label.join("=")));
  const argument = (...path: string[]): string => [fieldAt(masked, ...path) ?? []].flat().map(String).join(" ");
  return {
    nodeName: nodeNameOf(own) === nodeNameOf(shared) ? undefined : nodeNameOf(own),
    labels: additions(labelsOf(shared), labelsOf(own)),
    taints: additions(shared.contract?.taints.map(showMarks), own.contract?.taints.map(showMarks)),
    restart: argument("restart"),
    "agent.version": argument("agent", "version"),
    "agent.upgrade": argument("agent", "upgrade"),
  };
}

/** The most that a delete does. It goes by the arguments alone, so that no change to the config shows here. */
export function describeRemoval({ unreachable, cluster, agent }: FlexNodeArgs): string {
  if (unreachable) return "only forgets the host, since it is marked unreachable";
  const steps = [
    cluster && "drains its Node",
    agent && "resets its agent",
    "restores its own files and units, with their onChange",
    cluster && "deletes its Node",
  ];
  return inWords(steps.filter((step) => step !== undefined)) + (cluster ? "" : "; no drain");
}
