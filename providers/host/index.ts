// The provider of one host's files.
import { randomUUID } from "node:crypto";
import { notice } from "../../core/basics/notices";
import type { Notify } from "../../core/basics/notices";
import { messageOf } from "../../core/basics/problems";
import { EMPTY_NODE, withRemnants } from "../../core/node/state";
import { addressOf, parseConnection, secretsOf } from "../../core/rollout/connection";
import { paceOf } from "../../core/rollout/policy";
import { UnreachableError, UnsettledError } from "../../machines/errors";
import { HostRollout } from "../../rollout/host";
import { ONE_AT_A_TIME } from "../../rollout/scheduler";
import { partialFailure, storable, withMarks } from "../engine";
import type { Properties } from "../engine";
import { upgradeHost, upgradeHostInputs } from "../migrations/host";
import { allSecrets, holdsInputs, NOT_FORESEEN, storedNode } from "../rollout-inputs";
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

const NEW_HOST = { knownKeys: {}, hasJoined: false, joinedWith: {}, formerNames: [], postponed: [] };
const NO_RESULTS = { changed: [], skipped: [], drifted: [], needsRetry: false };

function foreseen(news: Properties): HostInputs {
  return hostInputsSchema.parse({ ...withMarks(news), ...NOT_FORESEEN });
}

function stored({ config: _config, onDelete: _onDelete, ...state }: HostState): Properties {
  return storable({ ...state, node: storedNode(state.node) });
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
  function inTurn(
    { connection: given, fleet, policy }: HostState,
    fleetSize: number,
    work: () => Promise<boolean>,
  ): Promise<void> {
    const connection = parseConnection(given);
    const place =
      "host" in connection
        ? [connection.proxy && addressOf(connection.proxy), connection.host, connection.port ?? 22]
        : [];
    return run.machine(JSON.stringify([...place, connection.root])).run(ONE_AT_A_TIME, async () => {
      await (fleet ? run.fleet(fleet.name).run(paceOf(policy, fleetSize), work) : work());
      return true;
    });
  }

  async function converge(
    id: string,
    old: HostState | undefined,
    inputs: HostInputs,
    news: Properties,
  ): Promise<Properties> {
    const previous = old?.node ?? EMPTY_NODE;
    const redact = allSecrets(inputs);
    // Optional inputs that have gone must not linger.
    const kept = old && { ...old, agent: undefined, kubeconfig: undefined, fleet: undefined };
    const state: HostState = {
      ...NEW_HOST,
      ...kept,
      ...inputs,
      ...NO_RESULTS,
      redact: [...new Set([...redact, ...(old?.redact ?? [])])],
    };
    const unfinished = (): HostState => ({ ...state, node: withRemnants(inputs.node, previous) });
    if (inputs.unreachable) return stored({ ...unfinished(), skipped: ["everything: the host is marked unreachable"] });
    if (old && !needsVisit(old, inputs)) {
      const files = inputs.node.files.filter(({ path }) => !old.postponed.includes(path));
      return stored({ ...state, redact, node: { ...inputs.node, files }, changed: old.changed, skipped: old.skipped });
    }

    await withRollout(id, state, UNREACHABLE_ADVICE, (rollout, notify) =>
      inTurn(state, inputs.fleet?.size ?? 1, async () => {
        const { report, hasChanged, notices } = await rollout.change(previous, inputs.node);
        const applied = report.lines.filter(({ action, code }) => action === "applied" && code !== "first-claim");
        state.changed = applied.map(({ subject }) => subject).sort();
        state.skipped = notices.flatMap(({ level, message }) => (level === "skipped" ? message : []));
        if (old && hasOtherRoot(old, inputs)) state.skipped.unshift("the earlier root: its files were not given back");
        if (hasChanged) state.changedAt = new Date().toISOString();
        notices.filter(({ level }) => level === "warning").forEach(notify);
        return hasChanged;
      }).catch((error: unknown) => {
        throw error instanceof UnsettledError
          ? partialFailure(messageOf(error), id, stored({ ...unfinished(), needsRetry: true }), news)
          : error;
      }),
    );
    return stored({ ...state, redact, formerNames: [], postponed: [] });
  }

  return {
    check(olds, news) {
      const inputs = run.register(news);
      // A preview of a create calls no `diff`.
      if (olds.owner === undefined && news.unreachable !== true)
        run.reportImpact(news, () => impactOnHost(undefined, foreseen(news)));
      return Promise.resolve({ inputs });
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
      if (news.unreachable !== true) {
        run.reportImpact(news, () =>
          needsVisit(state, foreseen(news)) ? impactOnHost(state, foreseen(news)) : undefined,
        );
        if (inputs && !isSame)
          await run.attend("Files", inputs.owner, [], (notify) => warningsOfUpdate(state, inputs).forEach(notify));
      }
      return mustUpdate ? { changes: true } : LET_ENGINE_COMPARE;
    },

    async create(news) {
      const id = randomUUID();
      return { id, outs: await converge(id, undefined, hostInputsSchema.parse(news), news) };
    },

    async update(id, olds, news) {
      const state = upgradeHost(olds);
      return { outs: await converge(id, state, hostInputsSchema.parse(upgradeHostInputs(news, state)), news) };
    },

    /** The outputs keep their format, because only an update can tell Pulumi which of the new ones are secret. */
    async read(id, olds) {
      const state = upgradeHost(olds);
      // The next update goes through all of a host that needs a retry.
      if (state.unreachable || state.needsRetry) return { id, props: olds };
      const drifted = await withRollout(id, state, REFRESH_ADVICE, async (rollout, notify) => {
        const drift = Object.entries(await rollout.findDrift(state.node));
        if (drift.length > 0)
          notify(
            notice(
              "info",
              "drift",
              ["the next update mends these:", ...drift.map((each) => each.join(": "))].join("\n  "),
            ),
          );
        return drift.map(([subject]) => subject);
      });
      return { id, props: { ...olds, drifted } };
    },

    async delete(id, olds) {
      const state = upgradeHost(olds);
      if (state.unreachable) return;
      const fleet = state.fleet?.name ?? "";
      removals.set(fleet, (removals.get(fleet) ?? 0) + 1);
      await withRollout(id, state, UNREACHABLE_ADVICE, (rollout, notify) =>
        inTurn(state, removals.get(fleet) ?? 1, async () => {
          const outcome = await rollout.remove(state.node);
          // A delete has no outputs, so it warns of what it has skipped.
          for (const each of outcome?.notices ?? [])
            notify(each.level === "skipped" ? { ...each, level: "warning", message: `skipped ${each.message}` } : each);
          return outcome?.hasChanged === true;
        }),
      );
    },
  };
}
