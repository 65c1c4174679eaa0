// A config and a FlexNode's own arguments, as the inputs of its provider.
import { sha256 } from "../../core/basics/bytes";
import { parse } from "../../core/input/validate";
import type { Plan, Settings } from "../../core/plan/plan";
import { directPlan } from "../../core/compile/compile";
import type { NodePlan } from "../../core/compile/compile";
import { showContent, showSection, showSettings } from "../../core/preview/show";
import { encodeFile, encodePlan } from "../../core/plan/stream";
import { refuse } from "../../core/basics/problems";
import { masker, secretsInPlan, secretsInText } from "../../core/preview/secrets";
import type { Spec } from "../../core/spec/schema";
import { packStream } from "../../providers/state";
import type { Inputs } from "../../providers/state";
import { behaviourSchema } from "./flex-node-args";
import type { Behaviour } from "./flex-node-args";
import type { Rendering } from "../config/compiled-config";
import { byPath } from "../config/views";

/** How long to wait for an earlier run, beyond its health check. */
const LOCK_SECONDS = 120;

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

/** Each as `unit/template`, since either file will do. One that the plan itself writes need not exist yet. */
function requiredServices({ spec, files }: NodePlan): string[] {
  const written = new Set(files.map(({ path }) => /\/systemd\/system\/([^/]+)$/.exec(path)?.[1]));
  return (spec.nspawn?.additionalRequiredServices ?? [])
    .map((unit) => [unit, unit.replace(/@.*\./, "@.")])
    .filter((names) => !names.some((name) => written.has(name)))
    .map((names) => names.join("/"));
}

function hostPlan(nodePlan: NodePlan, { restart, healthCheck }: Behaviour): Plan {
  const plan = directPlan(nodePlan);
  const named = [...new Set(restart)];
  const settings: Settings = {
    ...plan.settings,
    requires: requiredServices(nodePlan).join("\t"),
    restart: named.join("\t"),
    check: healthCheck?.command,
    patience: healthCheck && String(healthCheck.timeoutSeconds),
    wait: healthCheck && String(healthCheck.timeoutSeconds + LOCK_SECONDS),
  };
  return { ...plan, settings };
}

export function parseBehaviour(value: unknown): Behaviour {
  return parse(behaviourSchema, value);
}

export function secretInputs({ plan, secrets }: Rendering, behaviour: Behaviour): Pick<Inputs, "plan" | "redact"> {
  const forHost = hostPlan(plan, behaviour);
  const scripts = [behaviour.healthCheck?.command, behaviour.agent?.beforeReset].join("\n");
  const redact = new Set([...secretsInPlan(forHost), ...Object.values(secrets), ...secretsInText(scripts)]);
  return { plan: packStream(encodePlan(forHost)), redact: [...redact].sort() };
}

/** A hotfix is only summed up here, since it would be stored for every host. The NodeConfig shows its lines. */
export function shownInputs(rendering: Rendering, behaviour: Behaviour): Pick<Inputs, "files" | "modes" | "settings"> {
  const mask = masker(secretsInPlan({ settings: {}, files: rendering.plan.files, sections: [] }));
  const { settings, sections } = hostPlan(rendering.masked, behaviour);
  const hotfix = sections.map(
    (section) =>
      `${showSection(section)}; ${section.files.length} files, ${sha256(section.files.map(encodeFile).join("")).slice(0, 12)}`,
  );
  const { files } = rendering.masked;
  return {
    files: byPath(files, (file) => showContent(file, mask)),
    modes: byPath(files, ({ mode }) => mode),
    settings: {
      ...showSettings({ settings: { ...settings, wait: undefined }, files: [], sections: [] }, mask),
      ...(hotfix.length > 0 ? { hotfix: hotfix.join("\n") } : {}),
    },
  };
}
