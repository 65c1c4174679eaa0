// `pulumi-aks-bootstrap/provider`. Stored state names this module and these six functions, so they stay for good.
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import type { dynamic } from "@pulumi/pulumi";
import { NODE_PATHS } from "../core/basics/node-paths";
import { formatField, SpecError } from "../core/basics/problems";
import { actionsOnLeaving } from "../core/plan/actions";
import { EMPTY_PLAN } from "../core/plan/plan";
import { EXIT, hasCode } from "../core/plan/report";
import type { Report, ReportLine } from "../core/plan/report";
import { formatSubject } from "../core/preview/report";
import { joinStatus, resetAgent } from "../host/agent/agent";
import type { JoinStatus } from "../host/agent/scripts";
import { apply, inspect, release } from "../host/applier";
import { parseConnection } from "../host/connection";
import { UnsettledError } from "../host/errors";
import { requireSuccess, withSession } from "./session";
import {
  actionsOf,
  formerNamesOf,
  hasSameInputs,
  packPlan,
  readIfKnown,
  readInputs,
  readState,
  storable,
  UNKNOWN,
  unpackPlan,
} from "./state";
import type { Properties, Results, State } from "./state";
import { hasOtherRoot, warnOfReport, warnOfSkipped, warnOfUpdate } from "./warnings";
import { changedSince, joinedWith, workerSettings } from "./worker";

function hasLeft(status: JoinStatus | undefined): boolean {
  return status === "reset" || status === "broken";
}

function changedPaths({ lines }: Report): string[] {
  const applied = lines.filter(({ action, code }) => action === "applied" && code !== "first-claim");
  return applied.map(({ subject }) => subject).sort();
}

function isDrift({ action, reason }: ReportLine): boolean {
  return action === "action"
    ? reason === "start" || reason === "stop"
    : ["applied", "pending", "refused"].includes(action);
}

async function converge(
  id: string,
  news: Properties,
  before: Omit<Results, "changed" | "drifted">,
): Promise<Properties> {
  let state: State = { ...readInputs(news), ...before, changed: [], drifted: [] };
  if (state.unreachable) return storable({ ...state, skipped: ["everything: the host is marked unreachable"] });
  try {
    return await withSession(id, state, "apply", async (session) => {
      state = { ...state, knownKeys: session.knownKeys };
      const report = requireSuccess(await apply(session.transport, session.plan), session);
      warnOfReport(state, report);
      const worker = workerSettings(state);
      const status = worker && (await joinStatus(session.transport));
      const hasJoined = status === "joined" || status === "foreign";
      const missed = hasJoined ? changedSince(before.joinedWith, worker) : [];
      return storable({
        ...state,
        formerNames: undefined,
        formerActions: undefined,
        installation: hasCode(report, "first-claim") || hasLeft(status) ? randomUUID() : state.installation,
        joinedWith: hasJoined ? { ...worker, ...before.joinedWith } : worker,
        changed: changedPaths(report),
        skipped: [
          ...before.skipped,
          ...report.lines.filter(({ action }) => action === "skipped").map(formatSubject),
          ...missed.map((name) => `${name}: the worker keeps what it joined with`),
        ],
      });
    });
  } catch (error) {
    if (!(error instanceof UnsettledError)) throw error;
    // A partial failure: Pulumi keeps these properties, and updates the resource again next time.
    const properties = { ...storable({ ...state, installation: randomUUID() }), __provider: news.__provider };
    throw Object.assign(error, { id, properties, reasons: [error.message] });
  }
}

export function check(_olds: Properties, news: Properties): Promise<dynamic.CheckResult> {
  try {
    if (news.unreachable === false && !JSON.stringify(news.connection).includes(UNKNOWN))
      parseConnection(news.connection);
    return Promise.resolve({ inputs: news });
  } catch (error) {
    if (!(error instanceof SpecError)) throw error;
    const failures = error.problems.map(({ path, message }) => ({
      property: formatField(["connection", ...path]),
      reason: message,
    }));
    return Promise.resolve({ inputs: news, failures });
  }
}

/** Opens no connection, and never asks for a replacement, whose delete would undo the files. */
export function diff(_id: string, olds: Properties, news: Properties): Promise<dynamic.DiffResult> {
  const state = readState(olds);
  if (state.drifted.length === 0 && hasSameInputs(olds, news)) return Promise.resolve({ changes: false });
  const inputs = readIfKnown(news);
  if (inputs) warnOfUpdate(state, inputs);
  // With `changes` left unset the engine compares the inputs itself, file by file.
  return Promise.resolve({});
}

export async function create(news: Properties): Promise<dynamic.CreateResult> {
  const id = randomUUID();
  return { id, outs: await converge(id, news, { knownKeys: {}, installation: id, skipped: [] }) };
}

export async function update(id: string, olds: Properties, news: Properties): Promise<dynamic.UpdateResult> {
  const state = readState(olds);
  const inputs = readInputs(news);
  const before = {
    formerNames: formerNamesOf(state),
    formerActions: packPlan({ ...EMPTY_PLAN, actions: actionsOnLeaving(actionsOf(state), unpackPlan(inputs.plan)) }),
    knownKeys: state.knownKeys,
    installation: state.installation,
    joinedWith: joinedWith(state),
    skipped: hasOtherRoot(state, inputs) ? ["the earlier root: its files were not given back"] : [],
  };
  return { outs: await converge(id, news, before) };
}

/** Drift is whatever a dry run of the stored plan would change or refuse, and an agent that is no longer joined. */
export async function read(id: string, props: Properties): Promise<dynamic.ReadResult> {
  const state = readState(props);
  if (state.unreachable) return { id, props: storable(state) };
  const marks = await withSession(id, state, "dry-run", async (session) => {
    const report = await inspect(session.transport, session.plan);
    if (report.exitCode !== EXIT.refused) requireSuccess(report, session);
    const found = report.lines
      .filter(isDrift)
      .map(({ subject, reason }): [string, string] => [
        subject,
        reason === "created" ? "[missing on the host]" : "[differs on the host]",
      ]);
    if (state.agent && hasLeft(await joinStatus(session.transport)))
      found.push([NODE_PATHS.flexJoined, "[missing on the host: its agent was reset]"]);
    return found;
  });
  return {
    id,
    props: storable({ ...state, drifted: marks.map(([subject]) => subject) }),
    inputs: storable({ ...readInputs(props), files: { ...state.files, ...Object.fromEntries(marks) } }),
  };
}

async function destroy(id: string, props: Properties): Promise<void> {
  const state = readState(props);
  if (state.unreachable) return;
  const connection = parseConnection(state.connection);
  if (!("host" in connection) && !existsSync(connection.root)) return;
  await withSession(id, state, "apply", async (session) => {
    const { transport, plan, secrets } = session;
    if (state.agent && "host" in connection) {
      const script = state.agent.beforeReset;
      await resetAgent(
        transport,
        script === undefined ? undefined : { script, host: connection.host, secrets: secrets() },
      );
    }
    const report = requireSuccess(await release(transport, plan), session);
    warnOfReport(state, report);
    warnOfSkipped(state, report);
  });
}

export { destroy as delete };
