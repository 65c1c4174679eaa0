// The provider of a BootstrapToken. Every release must go on reading its state: see docs/formats.md.
import { randomBytes } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { Api } from "../../cluster/api";
import { TokenSeries } from "../../cluster/tokens";
import { isMarked } from "../../core/basics/marks";
import { notChecked } from "../../core/basics/notices";
import { messageOf } from "../../core/basics/problems";
import { accessOf } from "../../core/cluster/kubeconfig";
import { newToken } from "../../core/cluster/manifests";
import { partialFailure, storable, withMarks } from "../engine";
import type { Properties } from "../engine";
import type { Provider, Run } from "../run";

export const TOKEN_STATE_VERSION = 1;

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;

/** One more input, the component's URN. It only says where notices show, so it is no change, and may be missing. */
const ownerSchema = z.string().default("BootstrapToken");

const inputsSchema = z.object({
  stateVersion: z.literal(
    TOKEN_STATE_VERSION,
    "this token's state is from a newer pulumi-aks-bootstrap; upgrade the package",
  ),
  /** Secret. */
  kubeconfig: z.string(),
  rotation: z.string().optional(),
  rotateAfterDays: z.number().optional(),
  expireAfterDays: z.number().optional(),
  gracePeriodHours: z.number(),
  flexAgent: z.boolean(),
});

const stateSchema = inputsSchema.extend({
  owner: ownerSchema,
  /** Secret. */
  token: z.string(),
  tokenId: z.string(),
  createdAt: z.string(),
  expiry: z.string().optional(),
  /** Whether the last refresh missed one of its objects. */
  hasDrifted: z.boolean(),
});

export type TokenInputs = z.output<typeof inputsSchema>;
export type TokenState = z.output<typeof stateSchema>;

async function seriesOf(id: string, { kubeconfig }: TokenInputs): Promise<TokenSeries> {
  return new TokenSeries(await Api.open(accessOf(kubeconfig)), id);
}

function isDue({ createdAt }: TokenState, { rotateAfterDays, expireAfterDays }: TokenInputs): boolean {
  const days = Math.min(rotateAfterDays ?? Infinity, expireAfterDays ?? Infinity);
  return Date.now() >= Date.parse(createdAt) + days * DAY_MS;
}

function stateOf(news: Properties, kept: TokenState | undefined): TokenState {
  const inputs = { ...inputsSchema.parse(news), owner: ownerSchema.parse(news.owner) };
  const { token = newToken(), createdAt = new Date().toISOString() } = kept ?? {};
  const lifetime = inputs.expireAfterDays && inputs.expireAfterDays * DAY_MS;
  const expiry = lifetime ? new Date(Date.parse(createdAt) + lifetime).toISOString() : undefined;
  return { ...inputs, token, tokenId: token.slice(0, 6), createdAt, expiry, hasDrifted: false };
}

export function tokenProvider(run: Run): Required<Provider> {
  return {
    check: (_olds, inputs) => Promise.resolve({ inputs }),

    diff(_id, olds, news) {
      const state = stateSchema.parse(olds);
      const inputs = inputsSchema.safeParse(withMarks(news)).data;
      if (!inputs || isMarked(inputs.kubeconfig)) return Promise.resolve({ changes: true });
      if (accessOf(state.kubeconfig).server !== accessOf(inputs.kubeconfig).server)
        return Promise.resolve({ changes: true, replaces: ["kubeconfig"] });
      const changes = state.hasDrifted || isDue(state, inputs) || !isDeepStrictEqual(inputsSchema.parse(olds), inputs);
      return Promise.resolve({ changes });
    },

    create(news) {
      const [id, state] = [randomBytes(6).toString("hex"), stateOf(news, undefined)];
      return run.attend("Token", state.owner, [state.token], async () => {
        const series = await seriesOf(id, state);
        // This makes nothing, so a cluster that cannot be reached leaves no resource behind.
        await series.admits(state.token);
        await series.admit(state.token, state).catch((error: unknown) => {
          throw partialFailure(messageOf(error), id, state, news);
        });
        return { id, outs: storable(state) };
      });
    },

    /** A token that someone has deleted may have leaked, so it is never brought back. */
    async update(id, olds, news) {
      const [old, inputs] = [stateSchema.parse(olds), inputsSchema.parse(news)];
      const series = await seriesOf(id, inputs);
      const stays = old.rotation === inputs.rotation && !isDue(old, inputs) && (await series.admits(old.token));
      const state = stateOf(news, stays ? old : undefined);
      return run.attend("Token", state.owner, [old.token, state.token], async () => {
        await series.admit(state.token, state);
        await series
          .retireAllBut(state.token, new Date(Date.now() + inputs.gracePeriodHours * HOUR_MS))
          .catch((error: unknown) => {
            throw partialFailure(messageOf(error), id, state, news);
          });
        return { outs: storable(state) };
      });
    },

    read(id, olds) {
      const state = stateSchema.parse(olds);
      return run.attend("Token", state.owner, [state.token], async (notify) => {
        const isWhole = await seriesOf(id, state)
          .then((series) => series.isWhole(state.token, state.expiry))
          .catch((error: unknown) => notify(notChecked(`the bootstrap token ${state.tokenId}`, error)));
        return { id, props: { ...olds, hasDrifted: !isWhole } };
      });
    },

    delete: async (id, olds) => (await seriesOf(id, stateSchema.parse(olds))).delete(),
  };
}
