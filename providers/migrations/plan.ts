// Releases 0.1 and 0.2 stored the applier's stream, gzipped, where there is now a node's state.
import { gunzip } from "../../core/basics/bytes";
import { MAX_STREAM_BYTES } from "../../core/basics/limits";
import { NODE_PATHS, UNITS } from "../../core/basics/node-paths";
import { configDigest, readRegistration } from "../../core/compile/contract";
import type { NodeState } from "../../core/node/state";
import { fromPlan } from "../../core/node/wire";
import { workerSettings } from "../../core/node/worker";
import type { Plan } from "../../core/plan/plan";
import { decodePlan } from "../../core/plan/stream";

export function refuseNewer(what: string): never {
  throw new Error(`this ${what}'s state was written by a newer pulumi-aks-bootstrap; upgrade the package`);
}

/** `leaving` is a packed plan too, with the actions of the files that an unfinished update has yet to take back. */
export function unpackPlan(packed: string, leaving?: string): Plan {
  const plan = decodePlan(gunzip(Buffer.from(packed, "base64"), MAX_STREAM_BYTES).toString("latin1"));
  return leaving === undefined ? plan : { ...plan, actions: [...plan.actions, ...unpackPlan(leaving).actions] };
}

/** These facts were not stored, so they are read from the files and actions that they led to. */
export function upgradePlan(plan: Plan): NodeState {
  const contract = plan.files.find(({ path }) => path === NODE_PATHS.contract);
  const registration = contract && "content" in contract ? readRegistration(contract.content.toString()) : undefined;
  const isFlex = plan.actions.some(({ kind, subject }) => kind === "try-restart" && subject === UNITS.flexAgent);
  const actions = plan.actions.map((action) => ({
    ...action,
    isQuiet: action.script?.startsWith("exec &>") || undefined,
  }));
  return {
    ...fromPlan({ ...plan, actions }),
    provisioner: registration && (isFlex ? "flex" : plan.controller ? "aks" : "custom"),
    registration: registration && { labels: registration.labels, taints: registration.taints },
    worker: registration && isFlex ? workerSettings(plan) : undefined,
    digest: configDigest(plan, registration),
  };
}
