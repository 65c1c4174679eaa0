// The provider of a pool's rollout. Only a create and an update send anything to an instance.
import { randomUUID } from "node:crypto";
import { isMarked } from "../../core/basics/marks";
import { notChecked, notice } from "../../core/basics/notices";
import { messageOf } from "../../core/basics/problems";
import { firstFew } from "../../core/basics/words";
import { EMPTY_NODE, withRemnants } from "../../core/node/state";
import { effect } from "../../core/preview/impact";
import { ScaleSet } from "../../machines/azure/scale-set";
import { findDrifted, PoolRollout } from "../../rollout/pool";
import type { PoolStatus } from "../../rollout/pool";
import { openApi } from "../../rollout/target";
import { partialFailure, withMarks } from "../engine";
import type { Properties } from "../engine";
import { upgradePool } from "../migrations/pool";
import { allSecrets, foreseeable, holdsInputs, outputsOf, worstCase } from "../rollout-inputs";
import { LET_ENGINE_COMPARE } from "../run";
import type { Provider, Run } from "../run";
import { changedSince, impactOnPool, keepsVisits, namesOf, warningsOfUpdate } from "./foresight";
import { accessSchema, POOL_STATE_VERSION, poolInputsSchema } from "./state";
import type { PoolOutputs, PoolState } from "./state";

const NAMES_SHOWN = 5;
const WAY_BACK =
  "No further instance was started. The scale set's model has changed already, so new instances get this change. " +
  "To go on, remove the cause, or delete the instance, and run `pulumi up`, which skips those that are done. " +
  "To go back, take the change out of the program and run `pulumi up`.";

function resultsOf(
  status: PoolStatus,
  stale: readonly string[],
  hasFailed: boolean,
): PoolStatus & PoolOutputs & Pick<PoolState, "needsRetry"> {
  const { visited, waiting, unchecked } = status;
  const visits = Object.values(visited);
  const lacks = visits.filter(({ lacking }) => lacking.length > 0);
  const reasons = lacks.map(
    (visit) => [visit.name, `only a reimage can bring it the changed ${namesOf(visit, stale).join(", ")}`] as const,
  );
  return {
    ...{ visited, waiting, unchecked },
    current: visits.flatMap(({ name, lacking }) => (lacking.length > 0 ? [] : name)).sort(),
    behind: { ...Object.fromEntries(reasons), ...waiting },
    needsRetry: hasFailed || Object.keys(waiting).length > 0,
  };
}

export function poolProvider(run: Run): Required<Provider> {
  /** Tells what an update will do. `state` is absent when the rollout is new. */
  async function foresee(state: PoolState | undefined, news: Properties): Promise<void> {
    const inputs = poolInputsSchema.safeParse(foreseeable(news)).data;
    if (!inputs)
      return run.reportImpact(news, worstCase(news, news.reimage === false ? [] : [effect("reimage", false)]));
    run.reportImpact(news, impactOnPool(state, inputs));
    await run.tell("Instances", inputs.owner, warningsOfUpdate(state, inputs));
  }

  async function converge(id: string, old: PoolState | undefined, news: Properties): Promise<Properties> {
    const [inputs, access] = [poolInputsSchema.parse(news), accessSchema.parse(news.access)];
    const { owner, node: wanted, kubeconfig } = inputs;
    const previous = old?.node ?? EMPTY_NODE;
    const redact = allSecrets(inputs);
    const secrets = [...redact, ...(old?.redact ?? []), access.token];
    const firstParts = old?.firstParts ?? wanted.firstBoot?.parts ?? {};
    const stale = old ? [...new Set([...old.stale, ...changedSince(old, inputs).keys()])] : [];
    const before = {
      visited: old && keepsVisits(old, inputs) ? old.visited : {},
      waiting: old?.waiting ?? {},
      unchecked: old?.unchecked ?? [],
    };
    const stored = (status: PoolStatus, hasFailed: boolean): Properties => {
      const results = resultsOf(status, stale, hasFailed);
      const node = results.needsRetry ? withRemnants(wanted, previous) : wanted;
      const isLacked = results.needsRetry || Object.keys(results.behind).length > 0;
      return outputsOf({ ...inputs, ...results, node, redact, firstParts, stale: isLacked ? stale : [] }, news);
    };

    return run.attend("Instances", owner, secrets, async (notify) => {
      const [api, scaleSet] = [await openApi(kubeconfig), await ScaleSet.open(inputs.scaleSetId, access, run.throttle)];
      const rollout = new PoolRollout(
        { ...inputs, api, scaleSet, previous, wanted, assumedParts: firstParts, secrets, notify },
        before,
      );
      await rollout.run().catch((error: unknown) => {
        throw partialFailure(`${messageOf(error)}\n\n${WAY_BACK}`, id, stored(rollout.status, true), news);
      });
      const behind = Object.entries(resultsOf(rollout.status, stale, false).behind).map((each) => each.join(": "));
      const lines = [
        "some instances are behind:",
        ...firstFew(behind, NAMES_SHOWN, "and # more; see the output `behind`"),
      ];
      if (behind.length > 0) notify(notice("warning", "behind", lines.join("\n  ")));
      return stored(rollout.status, false);
    });
  }

  return {
    /** A preview of a create calls only this. If the pool is new too, its instances boot with the config. */
    async check(olds, news) {
      const inputs = run.register(news);
      if (olds.scaleSetId === undefined && !isMarked(withMarks(news).scaleSetId)) await foresee(undefined, news);
      return { inputs };
    },

    /** Opens no connection. */
    async diff(_id, olds, news) {
      const state = upgradePool(olds);
      if (!run.isRegistered(news)) return { changes: state.needsRetry };
      const inputs = poolInputsSchema.safeParse(withMarks(news)).data;
      const mustUpdate = state.needsRetry || olds.stateVersion !== POOL_STATE_VERSION;
      if (!mustUpdate && inputs && holdsInputs(poolInputsSchema.parse(state), inputs, {})) return { changes: false };
      await foresee(state, news);
      return mustUpdate ? { changes: true } : LET_ENGINE_COMPARE;
    },

    async create(news) {
      const id = randomUUID();
      return { id, outs: await converge(id, undefined, news) };
    },

    update: async (id, olds, news) => ({ outs: await converge(id, upgradePool(olds), news) }),

    /** A refresh has no token for Azure, so it asks the cluster. The outputs keep their format, as a host's do. */
    read(id, olds) {
      const state = upgradePool(olds);
      return run.attend("Instances", state.owner, state.redact, async (notify) => {
        const api = await openApi(state.kubeconfig);
        const found = api ? findDrifted(api, state.node, state) : Promise.resolve(state);
        const status = await found.catch((error: unknown) => notify(notChecked("its Nodes", error)));
        const unknown = { ...state, visited: {}, waiting: {} };
        const results = resultsOf(status ?? unknown, state.stale, state.needsRetry || !status);
        return { id, props: { ...olds, ...results } };
      });
    },

    /** It sends nothing to an instance. */
    delete: () => Promise.resolve(),
  };
}
