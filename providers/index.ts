// `pulumi-aks-bootstrap/provider`. Stored state names this module and its exports, so they stay for good.
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import type { dynamic } from "@pulumi/pulumi";
import { formatField, SpecError } from "../core/basics/problems";
import type { Plan } from "../core/plan/plan";
import { hasCode } from "../core/plan/report";
import type { Report } from "../core/plan/report";
import { formatSubject } from "../core/preview/report";
import { hasLeft, joinStatus } from "../machines/agent/agent";
import { parseConnection } from "../core/rollout/connection";
import { UnsettledError } from "../machines/errors";
import { remove } from "../rollout/removal";
import { rollOut } from "../rollout/rollout";
import { joinStep, resetStep } from "./agent-steps";
import { findDrift } from "./drift";
import { reportImpact } from "./impact";
import { packFormerActions, unpackPlan } from "./packed-plans";
import { partialFailure, storable, UNKNOWN_VALUE } from "./properties";
import type { Properties } from "./properties";
import { withSession } from "./session";
import { withSources } from "./sources";
import {
  actionsOf,
  formerNamesOf,
  hasSameInputs,
  isOnlyToStore,
  readIfKnown,
  readInputs,
  readState,
  showsSecret,
} from "./state";
import type { Results, State } from "./state";
import { storedInputs, storedOutputs } from "./stored";
import { CheckedInputs, sourcesOf } from "./this-run";
import { inRemovalOrder } from "./turns";
import { hasOtherRoot, warnOfReport, warnOfSkipped, warnOfUpdate } from "./warnings";
import { changedSince, joinedWith, missedOf, workerSettings } from "./worker";

export * as pool from "./pool";
export * as token from "./token";

const checked = new CheckedInputs(({ owner }) => owner);

function changedPaths({ lines }: Report): string[] {
  const applied = lines.filter(({ action, code }) => action === "applied" && code !== "first-claim");
  return applied.map(({ subject }) => subject).sort();
}

async function converge(
  id: string,
  news: Properties,
  before: Omit<Results, "changed" | "drifted">,
  former?: Plan,
): Promise<Properties> {
  let state: State = { ...readInputs(news), ...before, changed: [], drifted: [] };
  if (state.unreachable) return storedOutputs({ ...state, skipped: ["everything: the host is marked unreachable"] });
  try {
    return await withSession(id, state, "apply", async (session) => {
      state = { ...state, knownKeys: session.knownKeys };
      const worker = workerSettings(state);
      const join = await joinStep(session, state, () => (state = { ...state, joinedWith: worker }));
      const plan = withSources(session.plan, sourcesOf(news));
      const { report, skipped } = await rollOut(session, { plan, former, join });
      warnOfReport(state, report);
      const status = worker && (await joinStatus(session.machine.transport));
      const hasJoined = status === "joined" || status === "foreign";
      const missed = hasJoined ? missedOf(state, changedSince(state.joinedWith, worker)) : [];
      return storedOutputs({
        ...state,
        formerNames: undefined,
        formerActions: undefined,
        installation: hasCode(report, "first-claim") || hasLeft(status) ? randomUUID() : state.installation,
        joinedWith: hasJoined ? { ...worker, ...state.joinedWith } : worker,
        changed: changedPaths(report),
        skipped: [
          ...before.skipped,
          ...report.lines.filter(({ action }) => action === "skipped").map(formatSubject),
          ...skipped,
          ...missed.map((name) => `${name}: the worker keeps what it joined with`),
        ],
      });
    });
  } catch (error) {
    if (!(error instanceof UnsettledError)) throw error;
    throw partialFailure(error, id, storedOutputs({ ...state, installation: randomUUID(), isUnsettled: true }), news);
  }
}

export function check(olds: Properties, news: Properties): Promise<dynamic.CheckResult> {
  const inputs = storedInputs(checked.keep(news));
  // A preview of a create calls no `diff`.
  if (olds.owner === undefined) reportImpact(undefined, news);
  try {
    if (news.unreachable === false && !JSON.stringify(news.connection).includes(UNKNOWN_VALUE))
      parseConnection(news.connection);
    return Promise.resolve({ inputs });
  } catch (error) {
    if (!(error instanceof SpecError)) throw error;
    const failures = error.problems.map(({ path, message }) => ({
      property: formatField(["connection", ...path]),
      reason: message,
    }));
    return Promise.resolve({ inputs, failures });
  }
}

/** Opens no connection, and never asks for a replacement, whose delete would undo the files. */
export function diff(_id: string, olds: Properties, stored: Properties): Promise<dynamic.DiffResult> {
  const state = readState(olds);
  const news = checked.recall(stored);
  // With `changes` left unset the engine compares the stored inputs itself, and shows only those that differ.
  if (!news) return Promise.resolve({});
  const inputs = readIfKnown(news);
  const isSame = state.drifted.length === 0 && hasSameInputs(olds, news);
  // A refresh makes the engine forget that an update has failed.
  const changes = isSame ? state.isUnsettled === true || (inputs && showsSecret(olds, inputs)) === true : undefined;
  if (changes !== false) reportImpact(state, news);
  if (inputs && !isSame) warnOfUpdate(state, inputs);
  return Promise.resolve({ changes });
}

export async function create(stored: Properties): Promise<dynamic.CreateResult> {
  const [id, news] = [randomUUID(), checked.recall(stored) ?? stored];
  return { id, outs: await converge(id, news, { knownKeys: {}, installation: id, skipped: [] }) };
}

export async function update(id: string, olds: Properties, stored: Properties): Promise<dynamic.UpdateResult> {
  const news = checked.recall(stored) ?? stored;
  const state = readState(olds);
  const inputs = readInputs(news);
  if (isOnlyToStore(olds, news)) return { outs: storedOutputs({ ...state, cluster: inputs.cluster }) };
  const before = {
    formerNames: formerNamesOf(state),
    formerActions: packFormerActions(actionsOf(state), inputs.plan),
    knownKeys: state.knownKeys,
    installation: state.installation,
    joinedWith: joinedWith(state),
    skipped: hasOtherRoot(state, inputs) ? ["the earlier root: its files were not given back"] : [],
  };
  return { outs: await converge(id, news, before, unpackPlan(state.plan)) };
}

export async function read(id: string, props: Properties): Promise<dynamic.ReadResult> {
  const state = readState(props);
  if (state.unreachable) return { id, props };
  const found = await withSession(id, state, "dry-run", (session) => findDrift(session, state));
  const outputs = { ...props, drifted: found.map(([subject]) => subject) };
  if (found.length === 0 && state.drifted.length === 0) return { id, props: outputs };
  // The program never gives `drift`, so it shows in the next preview, file by file, and calls for an update.
  const drift = found.length > 0 ? Object.fromEntries(found) : undefined;
  return { id, props: outputs, inputs: storedInputs(storable({ ...readInputs(props), drift })) };
}

async function destroy(id: string, props: Properties): Promise<void> {
  const state = readState(props);
  if (state.unreachable) return;
  const connection = parseConnection(state.connection);
  if (!("host" in connection) && !existsSync(connection.root)) return;
  await inRemovalOrder(state.cluster?.fleet, () =>
    withSession(id, state, "apply", async (session) => {
      const report = await remove(session, session.plan, await resetStep(session, state));
      warnOfReport(state, report);
      warnOfSkipped(state, report);
    }),
  );
}

export { destroy as delete };
