// A config and a FlexNode's own arguments, as the inputs of its provider.
import { sha256 } from "../../core/basics/bytes";
import { showMarks } from "../../core/basics/marks";
import { refuse } from "../../core/basics/problems";
import { secretsInText } from "../../core/basics/secret-text";
import type { CompiledSpec } from "../../core/compile/compile";
import { hostPlan } from "../../core/compile/delivery";
import { kubeletRestarts } from "../../core/compile/kubelet-restart";
import type { Compilation } from "../../core/compile/masked";
import { parse } from "../../core/input/validate";
import type { Action, Plan } from "../../core/plan/plan";
import { encodeFile } from "../../core/plan/stream";
import { showContent, showMode, showSection, showSettings } from "../../core/preview/show";
import { maskInput } from "../../core/spec/roles";
import type { Spec } from "../../core/spec/schema";
import { packPlan } from "../../providers/state";
import type { Inputs } from "../../providers/state";
import { byPath, maskerOf } from "../config/views";
import { checkedBy } from "../health-check";
import type { Resolved } from "../inputs";
import { behaviourSchema } from "./flex-node-args";
import type { Behaviour } from "./flex-node-args";

/** A `FlexNode`'s own arguments, as they are and as people are shown them. */
export interface ParsedBehaviour {
  readonly actual: Behaviour;
  readonly masked: Behaviour;
  readonly secrets: readonly string[];
  readonly hasCluster: boolean;
}

export function checkProvisioner({ contract, provisioner }: Spec, hasAgent: boolean): void {
  if (provisioner?.kind === "aks")
    refuse("aks provisions new AKS images only; use flex or custom", ["config", "provisioner"]);
  if (contract && !provisioner) {
    refuse(
      'must be named: {kind: "flex", …} for the nspawn worker, or {kind: "custom"} to run kubelet on the host itself',
      ["config", "provisioner"],
    );
  }
  if (hasAgent && provisioner?.kind !== "flex") refuse("needs a config with the flex provisioner", ["agent"]);
}

function planOf(compiled: CompiledSpec, { restart, healthCheck }: Behaviour, hasCluster: boolean): Plan {
  const plan = hostPlan(compiled);
  const restarts = [...new Set(restart)].map((subject): Action => ({ kind: "restart", subject }));
  return {
    ...plan,
    actions: [...plan.actions, ...restarts, ...(hasCluster ? kubeletRestarts(compiled) : [])],
    ...checkedBy(healthCheck),
  };
}

export function parseBehaviour({ value, secretPaths }: Resolved, hasCluster: boolean): ParsedBehaviour {
  const actual = parse(behaviourSchema, value);
  if (actual.agent?.upgrade && !hasCluster)
    refuse("needs cluster, to drain the host before its reset", ["agent", "upgrade"]);
  const { masked, secrets } = maskInput(behaviourSchema, value, secretPaths);
  return {
    actual,
    masked: parse(behaviourSchema, masked),
    secrets: [...Object.values(secrets), ...secretsInText(actual.agent?.beforeReset ?? "")],
    hasCluster,
  };
}

export function secretInputs(
  { actual, secrets }: Compilation,
  behaviour: ParsedBehaviour,
): Pick<Inputs, "plan" | "redact"> {
  const redact = new Set([...Object.values(secrets), ...behaviour.secrets]);
  return { plan: packPlan(planOf(actual, behaviour.actual, behaviour.hasCluster)), redact: [...redact].sort() };
}

/** These travel in the secret `cluster`, where a diff would not show them. */
function showRollout({ masked: { drain, agent }, hasCluster }: ParsedBehaviour): Record<string, string> {
  if (!hasCluster) return {};
  const options = Object.entries(drain ?? {}).map(([name, value]): [string, unknown] => [`drain.${name}`, value]);
  const shown = [...options, ["agent.version", agent?.version], ["agent.upgrade", agent?.upgrade]] as const;
  return Object.fromEntries(
    shown.flatMap(([name, value]) =>
      value === undefined ? [] : [[name, showMarks(JSON.stringify(value).replace(/^"|"$/g, ""))]],
    ),
  );
}

/** A hotfix is only summed up here, since it would be stored for every host. The NodeConfig shows its lines. */
export function shownInputs(
  compilation: Compilation,
  behaviour: ParsedBehaviour,
): Pick<Inputs, "files" | "modes" | "settings"> {
  const mask = maskerOf(compilation);
  const plan = planOf(compilation.masked, behaviour.masked, behaviour.hasCluster);
  const hotfix = plan.sections.map(
    (section) =>
      `${showSection(section)}; ${section.files.length} files, ${sha256(section.files.map(encodeFile).join("")).slice(0, 12)}`,
  );
  return {
    files: byPath(plan.files, (file) => showContent(file, mask)),
    modes: byPath(plan.files, showMode),
    settings: {
      ...showSettings(plan, mask),
      ...showRollout(behaviour),
      ...(hotfix.length > 0 ? { hotfix: hotfix.join("\n") } : {}),
    },
  };
}
