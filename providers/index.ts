// `pulumi-aks-bootstrap/provider`. Stored state names this module and these six functions, so they stay for good.
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import type { dynamic } from "@pulumi/pulumi";
import type { JoinStatus } from "../host/agent/scripts";
import { NODE_PATHS } from "../core/basics/node-paths";
import { formatLine } from "../core/plan/report";
import type { Report } from "../core/plan/report";
import { decodePlan, encodePlan } from "../core/plan/stream";
import { formatField, SpecError } from "../core/basics/problems";
import { isRecord, mapTree } from "../core/basics/tree";
import { joinStatus, resetAgent } from "../host/agent/agent";
import { parseConnection } from "../host/connection";
import { settleServices } from "./leave";
import { UnsettledError, withSession } from "./session";
import { INPUT_NAMES, readIfKnown, readInputs, readState, UNKNOWN, unpackStream } from "./state";
import type { Inputs, Results, State } from "./state";
import { changedSince, joinedWith, WORKER_ADVICE, workerSettings } from "./worker";

type Properties = Record<string, unknown>;

const LEDGER = `${NODE_PATHS.state}/ledger`;

/** Pulumi fails on an `undefined` in the outputs, and only after the work is done. */
function storable(state: State | Inputs): Properties {
  const stored = mapTree(state, (value) => value);
  return isRecord(stored) ? stored : {};
}

function subjectsOf({ lines }: Report, action: string): string[] {
  return lines.filter((line) => line.action === action && !line.subject.endsWith(LEDGER)).map(({ subject }) => subject);
}

/** The engine shows what a provider prints. The address may be secret, so the resource goes by its name. */
function warn({ owner }: Pick<Inputs, "owner">, message: string): void {
  console.warn(`warning: FlexNode "${owner.split("::").slice(3).join("::")}": ${message}`);
}

function printLines(inputs: Inputs, { lines }: Report, action: string): void {
  for (const line of lines) if (line.action === action) warn(inputs, formatLine(line).replace(/^warning /, ""));
}

function hasLeft(status: JoinStatus | undefined): boolean {
  return status === "reset" || status === "broken";
}

async function converge(id: string, news: Properties, before: Results): Promise<Properties> {
  const inputs = readInputs(news);
  let state: State = { ...before, ...inputs, changed: [], skipped: [], drifted: [] };
  if (inputs.unreachable) return storable({ ...state, skipped: ["everything: the host is marked unreachable"] });
  try {
    return await withSession(inputs, before, "apply", async (session) => {
      state = { ...state, knownKeys: session.knownKeys };
      const report = await session.apply(unpackStream(inputs.plan));
      await settleServices(session, report, []);
      printLines(inputs, report, "warning");
      const worker = workerSettings(inputs);
      const status = worker && (await joinStatus(session));
      const hasJoined = status === "joined" || status === "foreign";
      const isFresh = report.lines.some(({ subject, reason }) => subject.endsWith(LEDGER) && reason === "created");
      const missed = hasJoined ? changedSince(before.joinedWith, worker) : [];
      return storable({
        ...state,
        claimedAs: inputs.owner,
        installation: isFresh || hasLeft(status) ? randomUUID() : state.installation,
        joinedWith: hasJoined ? { ...worker, ...before.joinedWith } : worker,
        changed: subjectsOf(report, "applied"),
        skipped: [
          ...report.lines
            .filter(({ action }) => action === "skipped")
            .map((line) => formatLine(line).replace(/^skipped /, "")),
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

function isSamePlan(olds: Properties, news: Properties): boolean {
  const unpack = ({ plan }: Properties): unknown =>
    typeof plan === "string" && plan !== UNKNOWN ? unpackStream(plan) : plan;
  return olds.plan === news.plan || unpack(olds) === unpack(news);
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

function warnOfWorker(state: State, inputs: Inputs | undefined): void {
  if (!inputs || state.drifted.includes(NODE_PATHS.flexJoined)) return;
  const missed = changedSince(joinedWith(state), workerSettings(inputs));
  if (missed.length > 0)
    warn(inputs, `a host that has joined will not get the changed ${missed.join(", ")}. ${WORKER_ADVICE}`);
}

/** Opens no connection, and never asks for a replacement, whose delete would undo the files. */
export function diff(_id: string, olds: Properties, news: Properties): Promise<dynamic.DiffResult> {
  const state = readState(olds);
  const isSame =
    state.drifted.length === 0 &&
    isSamePlan(olds, news) &&
    INPUT_NAMES.every((name) => name === "plan" || isDeepStrictEqual(olds[name], news[name]));
  if (!isSame) warnOfWorker(state, readIfKnown(news));
  // With `changes` left unset the engine compares the inputs itself, file by file.
  return Promise.resolve(isSame ? { changes: false } : {});
}

export async function create(news: Properties): Promise<dynamic.CreateResult> {
  const id = randomUUID();
  const claimedAs = readInputs(news).owner;
  const nothing = { claimedAs, knownKeys: {}, installation: id, changed: [], skipped: [], drifted: [] };
  return { id, outs: await converge(id, news, nothing) };
}

export async function update(id: string, olds: Properties, news: Properties): Promise<dynamic.UpdateResult> {
  const state = readState(olds);
  const { claimedAs, knownKeys, installation, changed, skipped, drifted } = state;
  const before = { claimedAs, knownKeys, installation, changed, skipped, drifted, joinedWith: joinedWith(state) };
  return { outs: await converge(id, news, before) };
}

/** Drift is whatever a dry run of the stored plan would change, and an agent that is no longer joined. */
export async function read(id: string, props: Properties): Promise<dynamic.ReadResult> {
  const state = readState(props);
  if (state.unreachable) return { id, props: storable(state) };
  const { report, status } = await withSession(state, state, "dry-run", async (session) => ({
    report: await session.apply(unpackStream(state.plan)),
    status: state.agent && (await joinStatus(session)),
  }));
  const differences = report.lines.filter(({ action }) => ["applied", "pending", "refused"].includes(action));
  const marks = differences.map(({ subject, reason }): [string, string] => [
    subject,
    reason === "created" ? "[missing on the host]" : "[differs on the host]",
  ]);
  if (hasLeft(status)) marks.push([NODE_PATHS.flexJoined, "[missing on the host: its agent was reset]"]);
  return {
    id,
    props: storable({ ...state, drifted: marks.map(([subject]) => subject) }),
    inputs: storable({ ...readInputs(props), files: { ...state.files, ...Object.fromEntries(marks) } }),
  };
}

async function destroy(_id: string, props: Properties): Promise<void> {
  const state = readState(props);
  if (state.unreachable) return;
  const connection = parseConnection(state.connection);
  if (!("host" in connection) && !existsSync(connection.root)) return;
  const { restart, wait } = decodePlan(unpackStream(state.plan)).settings;
  await withSession(state, state, "apply", async (session) => {
    if (state.agent && "host" in connection) await resetAgent(session, connection.host, state.agent.beforeReset);
    const report = await session.apply(encodePlan({ settings: { wait }, files: [], sections: [] }));
    await settleServices(session, report, restart?.split("\t") ?? []);
    // A delete has no outputs to put these in.
    printLines(state, report, "skipped");
  });
}

export { destroy as delete };
