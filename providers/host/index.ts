// The provider of one host's files.
import { randomUUID } from "node:crypto";
import { notice } from "../../core/basics/notices";
import type { Notify } from "../../core/basics/notices";
import { EMPTY_NODE, withRemnants } from "../../core/node/state";
import { effect } from "../../core/preview/impact";
import { parseConnection, placeOf, secretsOf } from "../../core/rollout/connection";
import { paceOf } from "../../core/rollout/policy";
import { UnreachableError, UnsettledError } from "../../machines/errors";
import { HostRollout } from "../../rollout/host";
import { ONE_AT_A_TIME } from "../../rollout/scheduler";
import type { Done } from "../../rollout/scheduler";
import type { Outcome } from "../../rollout/steps";
import { partialFailure, withMarks } from "../engine";
import type { Properties } from "../engine";
import { upgradeHost, upgradeHostInputs } from "../migrations/host";
import { allSecrets, foreseeable, holdsInputs, outputsOf, worstCase } from "../rollout-inputs";
import { LET_ENGINE_COMPARE } from "../run";
import type { Provider, Run } from "../run";
import { hasOtherRoot, impactOnHost, needsVisit, warningsOfUpdate } from "./foresight";
import { HOST_STATE_VERSION, hostInputsSchema } from "./state";
import type { HostInputs, HostState } from "./state";

const UNREACHABLE_ADVICE =
  "If the host is gone, set `unreachable: true` on it and run `pulumi up`: it is then skipped, and destroying " +
  "it only forgets it.";

/** A refresh sees only the stored state, so it connects even when the program already says `unreachable: true`. */
const REFRESH_ADVICE =
  "If the host is gone, leave out `--refresh` for one `pulumi up` with `unreachable: true`; a refresh sees that " +
  "setting only once it is stored.";

/** The outputs leave these out while they are empty. */
const SELDOM_SET = ["joinedWith", "formerNames", "postponed"] as const;

function stored(state: HostState, news: Properties): Properties {
  const empty = SELDOM_SET.filter((name) => Object.keys(state[name]).length === 0).map(
    (name) => [name, undefined] as const,
  );
  return outputsOf({ ...state, ...Object.fromEntries(empty), config: undefined, onDelete: undefined }, news);
}

/** The state before a visit: the new inputs, and what is known of the host. */
function stateOf(inputs: HostInputs, old: HostState | undefined): HostState {
  const { knownKeys = {}, hasJoined = false, joinedWith = {}, formerNames = [], postponed = [], changedAt } = old ?? {};
  const known = { knownKeys, hasJoined, joinedWith, formerNames, postponed, changedAt };
  return { ...inputs, ...known, redact: allSecrets(inputs), changed: [], skipped: [], drifted: [], needsRetry: false };
}

function resultsOf({ report, notices }: Outcome): Pick<HostState, "changed" | "skipped"> {
  const applied = report.lines.filter(({ action, code }) => action === "applied" && code !== "first-claim");
  return {
    changed: applied.map(({ subject }) => subject).sort(),
    skipped: notices.flatMap(({ level, message }) => (level === "skipped" ? message : [])),
  };
}

export function hostProvider(run: Run): Required<Provider> {
  /** The removals that each fleet has been asked for. A delete cannot know its fleet's size, which is at least that. */
  const removals = new Map<string, number>();

  /** `state` gets what the rollout learns of the host. */
  function withRollout<T>(
    id: string,
    state: HostState,
    advice: string,
    work: (rollout: HostRollout, notify: Notify) => Promise<T>,
  ): Promise<T> {
    const { owner, formerNames, policy, kubeconfig, agent } = state;
    const connection = parseConnection(state.connection);
    const secrets = [...state.redact, ...secretsOf(connection)];
    return run.attend("Files", owner, secrets, (notify) => {
      const host = { owner: { id, name: owner, formerNames }, connection, agent, policy, kubeconfig, secrets, notify };
      return work(new HostRollout(host, state), notify).catch((error: unknown) => {
        throw error instanceof UnreachableError ? new Error(`${error.message}\n${advice}`) : error;
      });
    });
  }

  /** The machine's turn comes first, so that a host which its fleet leaves alone also protects the machine. */
  function inTurn<T extends Done>(
    { owner, connection, fleet, policy }: HostInputs,
    fleetSize: number,
    work: () => Promise<T>,
  ): Promise<T> {
    const inFleet = (): Promise<T> => (fleet ? run.fleet(fleet.name).run(paceOf(policy, fleetSize), work) : work());
    return run.attend("Files", owner, [], () =>
      run.machine(placeOf(parseConnection(connection))).run(ONE_AT_A_TIME, inFleet),
    );
  }

  async function converge(
    id: string,
    old: HostState | undefined,
    inputs: HostInputs,
    news: Properties,
  ): Promise<Done & { state: HostState }> {
    const state = stateOf(inputs, old);
    if (old && !inputs.unreachable && !needsVisit(old, inputs)) {
      const files = inputs.node.files.filter(({ path }) => !old.postponed.includes(path));
      const { changed, skipped } = old;
      return { hasChanged: false, state: { ...state, node: { ...inputs.node, files }, changed, skipped } };
    }

    const previous = old?.node ?? EMPTY_NODE;
    const redact = [...new Set([...state.redact, ...(old?.redact ?? [])])];
    const meanwhile = { ...state, node: withRemnants(inputs.node, previous), redact };
    if (inputs.unreachable)
      return { hasChanged: false, state: { ...meanwhile, skipped: ["everything: the host is marked unreachable"] } };
    return withRollout(id, meanwhile, UNREACHABLE_ADVICE, async (rollout, notify) => {
      const outcome = await rollout.change(previous, inputs.node).catch((error: unknown) => {
        throw error instanceof UnsettledError
          ? partialFailure(error.message, id, stored({ ...meanwhile, needsRetry: true }, news), news)
          : error;
      });
      const { hasChanged, notices } = outcome;
      notices.filter(({ level }) => level === "warning").forEach(notify);
      const results = { ...resultsOf(outcome), changedAt: hasChanged ? new Date().toISOString() : state.changedAt };
      if (old && hasOtherRoot(old, inputs)) results.skipped.unshift("the earlier root: its files were not given back");
      const settled = { node: state.node, redact: state.redact, formerNames: [], postponed: [] };
      return { hasChanged, state: { ...meanwhile, ...results, ...settled } };
    });
  }

  async function outputsAfter(id: string, old: HostState | undefined, news: Properties): Promise<Properties> {
    const inputs = hostInputsSchema.parse(news);
    const { state } = await inTurn(inputs, inputs.fleet?.size ?? 1, () => converge(id, old, inputs, news));
    return stored(state, news);
  }

  /** Tells what an update will do. `state` is absent for a new host. */
  async function foresee(state: HostState | undefined, news: Properties): Promise<void> {
    if (news.unreachable === true) return;
    const inputs = hostInputsSchema.safeParse(foreseeable(news)).data;
    const further =
      news.agent === undefined ? [] : [effect("join", false), ...(state ? [effect("rejoin", false)] : [])];
    if (!inputs) return run.reportImpact(news, worstCase(news, further));
    if (state && !needsVisit(state, inputs)) return;
    run.reportImpact(news, impactOnHost(state, inputs));
    if (state) await run.tell("Files", inputs.owner, warningsOfUpdate(state, inputs));
  }

  return {
    async check(olds, news) {
      const inputs = run.register(news);
      // A preview of a create calls no `diff`.
      if (olds.owner === undefined) await foresee(undefined, news);
      return { inputs };
    },

    /** Opens no connection, and never asks for a replacement, whose delete would undo the files. */
    async diff(_id, olds, given) {
      const state = upgradeHost(olds);
      if (!run.isRegistered(given)) return { changes: state.drifted.length > 0 };
      const news = upgradeHostInputs(given, state);
      const inputs = hostInputsSchema.safeParse(withMarks(news)).data;
      const ignored = { config: undefined, onDelete: undefined, fleet: undefined };
      const isSame =
        inputs !== undefined &&
        inputs.fleet?.name === state.fleet?.name &&
        holdsInputs(hostInputsSchema.parse(state), inputs, ignored);
      // A refresh makes the engine forget that an update has failed.
      const mustUpdate = state.needsRetry || state.drifted.length > 0 || olds.stateVersion !== HOST_STATE_VERSION;
      if (isSame && !mustUpdate) return { changes: false };
      await foresee(state, news);
      return mustUpdate ? { changes: true } : LET_ENGINE_COMPARE;
    },

    async create(news) {
      const id = randomUUID();
      return { id, outs: await outputsAfter(id, undefined, news) };
    },

    async update(id, olds, news) {
      const state = upgradeHost(olds);
      return { outs: await outputsAfter(id, state, upgradeHostInputs(news, state)) };
    },

    /** The outputs keep their format, because only an update can tell Pulumi which of the new ones are secret. */
    async read(id, olds) {
      const state = upgradeHost(olds);
      // The next update goes through all of a host that needs a retry.
      if (state.unreachable || state.needsRetry) return { id, props: olds };
      const drifted = await withRollout(id, state, REFRESH_ADVICE, async (rollout, notify) => {
        const drift = Object.entries(await rollout.findDrift(state.node));
        const lines = ["the next update mends these:", ...drift.map((each) => each.join(": "))];
        if (drift.length > 0) notify(notice("info", "drift", lines.join("\n  ")));
        return drift.map(([subject]) => subject);
      });
      return { id, props: { ...olds, drifted } };
    },

    async delete(id, olds) {
      const state = upgradeHost(olds);
      if (state.unreachable) return;
      const fleet = state.fleet?.name ?? "";
      removals.set(fleet, (removals.get(fleet) ?? 0) + 1);
      await inTurn(state, removals.get(fleet) ?? 1, () =>
        withRollout(id, state, UNREACHABLE_ADVICE, async (rollout, notify) => {
          const { hasChanged = false, notices = [] } = (await rollout.remove(state.node)) ?? {};
          // A delete has no outputs, so it warns of what it has skipped.
          for (const each of notices)
            notify(each.level === "skipped" ? { ...each, level: "warning", message: `skipped ${each.message}` } : each);
          return { hasChanged };
        }),
      );
    },
  };
}
