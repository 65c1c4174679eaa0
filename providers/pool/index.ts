// The provider of a pool's rollout. Only a create and an update send anything to an instance.
import { randomUUID } from "node:crypto";
import type { dynamic } from "@pulumi/pulumi";
import { messageOf } from "../../core/basics/problems";
import { findDrifted } from "../../rollout/pool/drift";
import { PoolRollout } from "../../rollout/pool/rollout";
import type { PoolStatus } from "../../rollout/pool/rollout";
import { packFormerActions, storedActions, unpackPlan } from "../packed-plans";
import { partialFailure, storable } from "../properties";
import type { Properties } from "../properties";
import { CheckedInputs } from "../this-run";
import { reportImpact } from "./impact";
import { maskerOf, openApi, openPool } from "./session";
import { asksTheSame, differsButForAccess, outputsOf, readInputs, readState } from "./state";
import type { PoolState } from "./state";
import { warn, warnOfBehind, warnOfFirstRollout, warnOfReimage } from "./warnings";

const WAY_BACK =
  "No later wave was started. The scale set's model has changed already, so new instances get this change. " +
  "To go on, remove the cause, or delete the instance, and run `pulumi up`, which skips those that are done. " +
  "To go back, take the change out of the program and run `pulumi up`.";

const checked = new CheckedInputs(({ pool, scaleSetId }) => JSON.stringify([pool, scaleSetId]));

function stored(state: PoolState, status: PoolStatus, hasFailed: boolean = false): Properties {
  const isUnsettled = hasFailed || Object.keys(status.waiting).length > 0;
  const formerActions = isUnsettled ? state.formerActions : undefined;
  return storable({ ...state, ...status, ...outputsOf(status), isUnsettled, formerActions });
}

async function converge(id: string, news: Properties, state: PoolState): Promise<Properties> {
  const { visited, waiting, unchecked } = state;
  const rollout = new PoolRollout(await openPool(state), { visited, waiting, unchecked });
  try {
    await rollout.run();
  } catch (error) {
    const failure = new Error(`${maskerOf(state)(messageOf(error))}\n\n${WAY_BACK}`);
    throw partialFailure(failure, id, stored(state, rollout.status, true), news);
  }
  warnOfBehind(state, rollout.status);
  return stored(state, rollout.status);
}

/** A preview of a create calls only this. */
export function check(olds: Properties, news: Properties): Promise<dynamic.CheckResult> {
  if (olds.pool === undefined) {
    warnOfFirstRollout(news);
    reportImpact(undefined, news);
  }
  return Promise.resolve({ inputs: checked.keep(news) });
}

/** Opens no connection. */
export function diff(_id: string, olds: Properties, news: Properties): Promise<dynamic.DiffResult> {
  const state = readState(olds);
  const differs = differsButForAccess(olds, news);
  if (differs || state.isUnsettled) reportImpact(state, checked.recall(news) ?? news);
  if (!differs) return Promise.resolve({ changes: state.isUnsettled });
  warnOfReimage(state, news);
  // With `changes` left unset the engine compares the inputs itself.
  return Promise.resolve({});
}

export async function create(news: Properties): Promise<dynamic.CreateResult> {
  const [id, inputs] = [randomUUID(), readInputs(news)];
  const state = { ...inputs, visited: {}, waiting: {}, unchecked: [], firstParts: inputs.parts, isUnsettled: true };
  return { id, outs: await converge(id, news, state) };
}

export async function update(id: string, olds: Properties, news: Properties): Promise<dynamic.UpdateResult> {
  const [old, inputs] = [readState(olds), readInputs(news)];
  const state = {
    ...inputs,
    visited: asksTheSame(old, inputs) ? old.visited : {},
    waiting: old.waiting,
    unchecked: old.unchecked,
    firstParts: old.firstParts,
    formerActions: packFormerActions(storedActions(old), inputs.plan),
    isUnsettled: true,
  };
  return { outs: await converge(id, news, state) };
}

/** A refresh has only the stored access token, which has long expired. So it asks the cluster, and never Azure. */
export async function read(id: string, props: Properties): Promise<dynamic.ReadResult> {
  const state = readState(props);
  const api = await openApi(state);
  if (!api) return { id, props: stored(state, state, state.isUnsettled) };
  const status = await findDrifted(api, unpackPlan(state.plan), state).catch((error: unknown) => {
    warn(state, `its Nodes could not be checked, so the next update does that. ${messageOf(error)}`);
    return undefined;
  });
  return {
    id,
    props: stored(
      state,
      status ?? { visited: {}, waiting: {}, unchecked: state.unchecked },
      state.isUnsettled || !status,
    ),
  };
}
