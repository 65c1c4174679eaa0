// What an update will do to a host, from its state and its inputs alone. These may hold marks for unknown values.
import { isDeepStrictEqual } from "node:util";
import { isMarked } from "../../core/basics/marks";
import { NODE_PATHS } from "../../core/basics/node-paths";
import { warningIf } from "../../core/basics/notices";
import type { Notice } from "../../core/basics/notices";
import { fieldAt } from "../../core/basics/tree";
import { accessOf } from "../../core/cluster/kubeconfig";
import { asksTheSame } from "../../core/node/state";
import { AGENT_VERSION, compareWorker } from "../../core/node/worker";
import type { WorkerChange } from "../../core/node/worker";
import { effect, impactOf } from "../../core/preview/impact";
import type { Effect, Impact } from "../../core/preview/impact";
import type { HostInputs, HostState } from "./state";

const ROOT_ADVICE =
  "connection.root has changed. Unless you moved the folder, the earlier one keeps this resource's files, " +
  "secrets included. To take them out, destroy the resource with the earlier root first, or delete them by hand.";

const WORKER_ADVICE =
  "To apply these, drain its Node, run `aks-flex-node reset` on the host, delete the Node, and run `pulumi up --refresh`. " +
  'With `cluster`, labels and taints reach the Node, and `agent.upgrade: "rejoin"` does all this for a new version.';

function serverOf({ kubeconfig }: HostInputs): string | undefined {
  return kubeconfig === undefined || isMarked(kubeconfig) ? kubeconfig : accessOf(kubeconfig).server;
}

export function hasOtherRoot(state: HostState, inputs: HostInputs): boolean {
  return !isMarked(inputs.connection) && fieldAt(state.connection, "root") !== fieldAt(inputs.connection, "root");
}

/** A worker that has been reset joins with whatever is wanted now. */
function workerChange(state: HostState, { node, agent, kubeconfig }: HostInputs): WorkerChange {
  const joinedWith = state.drifted.includes(NODE_PATHS.flexJoined) ? {} : state.joinedWith;
  return compareWorker(joinedWith, node, agent, kubeconfig !== undefined);
}

/** Otherwise an update only has to store its inputs, such as a new policy or new credentials for the same cluster. */
export function needsVisit(state: HostState, inputs: HostInputs): boolean {
  if (state.needsRetry || state.unreachable || state.drifted.length > 0) return true;
  const files = inputs.node.files.filter(({ path }) => !state.postponed.includes(path));
  const { changed, rejoinsFor } = workerChange(state, inputs);
  const placeOf = (each: HostInputs): unknown => [
    each.owner,
    each.connection,
    serverOf(each),
    each.kubeconfig && each.node.nodeName,
  ];
  return (
    !asksTheSame(state.node, { ...inputs.node, files }) ||
    !isDeepStrictEqual(placeOf(state), placeOf(inputs)) ||
    (inputs.agent !== undefined && (!state.hasJoined || changed.includes(AGENT_VERSION) || rejoinsFor.length > 0))
  );
}

function agentEffects(state: HostState | undefined, inputs: HostInputs, isUnsure: boolean): Effect[] {
  if (!inputs.agent) return [];
  if (!state || state.drifted.includes(NODE_PATHS.flexJoined)) return [effect("join", true)];
  const { rejoinsFor } = workerChange(state, inputs);
  const isKnown = rejoinsFor.some((name) => !isMarked(inputs.node.worker?.[name]));
  return [
    ...(state.hasJoined && !isUnsure ? [] : [effect("join", !state.agent && !state.hasJoined)]),
    ...(rejoinsFor.length > 0 ? [effect("rejoin", isKnown && state.hasJoined)] : []),
  ];
}

/** `state` is absent for a new host. */
export function impactOnHost(state: HostState | undefined, inputs: HostInputs): Impact {
  // Another machine may answer at a new address.
  const isUnsure =
    !state || state.needsRetry || state.unreachable || state.address !== inputs.address || hasOtherRoot(state, inputs);
  return impactOf(state?.node, inputs.node, {
    hasCluster: inputs.kubeconfig !== undefined,
    isFolder: fieldAt(inputs.connection, "root") !== undefined,
    isUnsure,
    drifted: state?.drifted.filter((subject) => subject !== NODE_PATHS.flexJoined),
    further: agentEffects(state, inputs, isUnsure),
  });
}

/** The changes that an update cannot make. */
export function warningsOfUpdate(state: HostState, inputs: HostInputs): Notice[] {
  const { missed } = workerChange(state, inputs);
  const notApplied = `a host that has joined will not get the changed ${missed.join(", ")}. ${WORKER_ADVICE}`;
  return [
    ...warningIf(hasOtherRoot(state, inputs), "other-root", [], ROOT_ADVICE),
    ...warningIf(missed.length > 0, "read-at-join", [], notApplied),
  ];
}
