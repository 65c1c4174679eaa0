// The provider of a BootstrapToken. Every release must go on reading its state: see docs/formats.md.
import { randomBytes } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { dynamic } from "@pulumi/pulumi";
import { z } from "zod";
import { Api } from "../cluster/api";
import { TokenSeries } from "../cluster/tokens";
import { messageOf } from "../core/basics/problems";
import { maskText } from "../core/basics/secret-text";
import { accessOf } from "../core/cluster/access";
import { newToken } from "../core/cluster/token";
import { exitWithEngine } from "./lifetime";
import { partialFailure, storable, UNKNOWN_VALUE } from "./properties";
import type { Properties } from "./properties";

export const TOKEN_STATE_VERSION = 1;

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;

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
  exitWithEngine();
  return new TokenSeries(await Api.open(accessOf(kubeconfig)), id);
}

function isDue({ createdAt }: TokenState, { rotateAfterDays, expireAfterDays }: TokenInputs): boolean {
  const days = Math.min(rotateAfterDays ?? Infinity, expireAfterDays ?? Infinity);
  return Date.now() >= Date.parse(createdAt) + days * DAY_MS;
}

function stateOf(inputs: TokenInputs, kept: TokenState | undefined): TokenState {
  const { token = newToken(), createdAt = new Date().toISOString() } = kept ?? {};
  const { expireAfterDays } = inputs;
  const expiry =
    expireAfterDays === undefined
      ? undefined
      : new Date(Date.parse(createdAt) + expireAfterDays * DAY_MS).toISOString();
  return { ...inputs, token, tokenId: token.slice(0, 6), createdAt, expiry, hasDrifted: false };
}

export function diff(_id: string, olds: Properties, news: Properties): Promise<dynamic.DiffResult> {
  const state = stateSchema.parse(olds);
  const inputs = inputsSchema.safeParse(news).data;
  if (!inputs || inputs.kubeconfig === UNKNOWN_VALUE) return Promise.resolve({ changes: true });
  if (accessOf(state.kubeconfig).server !== accessOf(inputs.kubeconfig).server)
    return Promise.resolve({ changes: true, replaces: ["kubeconfig"] });
  const changes = state.hasDrifted || isDue(state, inputs) || !isDeepStrictEqual(inputsSchema.parse(olds), inputs);
  return Promise.resolve({ changes });
}

export async function create(news: Properties): Promise<dynamic.CreateResult> {
  const id = randomBytes(6).toString("hex");
  const state = stateOf(inputsSchema.parse(news), undefined);
  const series = await seriesOf(id, state);
  // This makes nothing, so a cluster that cannot be reached leaves no resource behind.
  await series.admits(state.token);
  await series.admit(state.token, state).catch((error: unknown) => {
    throw partialFailure(new Error(maskText(messageOf(error))), id, state, news);
  });
  return { id, outs: storable(state) };
}

/** A token that someone has deleted may have leaked, so it is never brought back. */
export async function update(id: string, olds: Properties, news: Properties): Promise<dynamic.UpdateResult> {
  const [old, inputs] = [stateSchema.parse(olds), inputsSchema.parse(news)];
  const series = await seriesOf(id, inputs);
  const stays = old.rotation === inputs.rotation && !isDue(old, inputs) && (await series.admits(old.token));
  const state = stateOf(inputs, stays ? old : undefined);
  await series
    .admit(state.token, state)
    .catch((error: unknown) => Promise.reject(new Error(maskText(messageOf(error)))));
  await series
    .retireAllBut(state.token, new Date(Date.now() + inputs.gracePeriodHours * HOUR_MS))
    .catch((error: unknown) => {
      throw partialFailure(new Error(maskText(messageOf(error))), id, state, news);
    });
  return { outs: storable(state) };
}

/** A refresh has only the stored kubeconfig. If that has expired, failing would block the update that stores a new one. */
export async function read(id: string, props: Properties): Promise<dynamic.ReadResult> {
  const state = stateSchema.parse(props);
  let isWhole = false;
  try {
    const series = await seriesOf(id, state);
    isWhole = await series.isWhole(state.token, state.expiry);
  } catch (error) {
    console.warn(
      `warning: the bootstrap token ${state.tokenId} could not be checked, so the next update does that. ${messageOf(error)}`,
    );
  }
  return { id, props: storable({ ...state, hasDrifted: !isWhole }) };
}

async function destroy(id: string, props: Properties): Promise<void> {
  await (await seriesOf(id, stateSchema.parse(props))).delete();
}

export { destroy as delete };
