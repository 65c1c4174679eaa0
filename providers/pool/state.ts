// What a pool's rollout keeps in Pulumi's state. Every release must go on reading it: see docs/formats.md.
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { drainSchema } from "../../core/rollout/drain";
import type { PoolStatus } from "../../rollout/pool/rollout";
import type { Properties } from "../properties";

export const POOL_STATE_VERSION = 1;

const texts = z.record(z.string(), z.string());

const inputsSchema = z.object({
  stateVersion: z.literal(
    POOL_STATE_VERSION,
    "this pool's state is from a newer pulumi-aks-bootstrap; upgrade the package",
  ),
  /** The pool's name in Pulumi. */
  pool: z.string(),
  scaleSetId: z.string(),
  /** Secret. The token is new in every run. */
  access: z.object({ endpoint: z.string(), token: z.string() }),
  /** Secret: the applier's stream, packed. */
  plan: z.string(),
  /** Secret: what to hide in anything that an instance prints, besides the secrets of the plan. */
  redact: z.array(z.string()),
  /** Secret: the digests of what counts only at a first boot. */
  parts: texts,
  /** Secret. */
  kubeconfig: z.string().optional(),
  image: z.string(),
  options: z.object({
    canary: z.number(),
    maxUnavailable: z.union([z.number(), z.string()]),
    reimage: z.boolean(),
    confirmTimeoutSeconds: z.number(),
    drain: drainSchema,
  }),
  /** This is only there to be read in a diff. */
  settings: texts,
});

const resultsSchema = z.object({
  visited: z.record(z.string(), z.object({ name: z.string(), lacking: z.array(z.string()).readonly() })),
  waiting: texts,
  unchecked: z.array(z.string()).readonly().default([]),
  /** Secret: `parts` when the rollout was turned on. */
  firstParts: texts,
  /** Secret: a packed plan with the actions of files that have left, until every instance has given those back. */
  formerActions: z.string().optional(),
  /** Whether the next update has something to finish. */
  isUnsettled: z.boolean(),
});

export type PoolInputs = z.output<typeof inputsSchema>;
export type PoolState = PoolInputs & z.output<typeof resultsSchema>;

export interface PoolOutputs {
  readonly current: string[];
  readonly behind: Record<string, string>;
}

export const POOL_SECRET_NAMES: readonly (keyof PoolState)[] = [
  "access",
  "plan",
  "redact",
  "parts",
  "kubeconfig",
  "firstParts",
  "formerActions",
];

export function readInputs(value: unknown): PoolInputs {
  return inputsSchema.parse(value);
}

export function readState(value: unknown): PoolState {
  return { ...readInputs(value), ...resultsSchema.parse(value) };
}

/** In a preview, either may be unknown. */
export function readParts(news: Properties): PoolInputs["parts"] | undefined {
  return texts.safeParse(news.parts).data;
}

export function differsButForAccess(olds: Properties, news: Properties): boolean {
  return inputsSchema.keyof().options.some((name) => name !== "access" && !isDeepStrictEqual(olds[name], news[name]));
}

/** Whether an instance that was done under `before` is done under `after`. */
export function asksTheSame(before: PoolInputs, after: PoolInputs): boolean {
  const [was, is] = [before, after].map(({ scaleSetId, plan, parts, image, options, kubeconfig }) => [
    [scaleSetId, plan, parts, image],
    [options.reimage, kubeconfig === undefined],
  ]);
  return isDeepStrictEqual(was, is);
}

export function outputsOf({ visited, waiting }: PoolStatus): PoolOutputs {
  const visits = Object.values(visited);
  const lacks = visits.flatMap(({ name, lacking }) =>
    lacking.length > 0 ? [[name, `only a reimage can bring it the changed ${lacking.join(", ")}`] as const] : [],
  );
  return {
    current: visits.flatMap(({ name, lacking }) => (lacking.length > 0 ? [] : name)).sort(),
    behind: { ...Object.fromEntries(lacks), ...waiting },
  };
}
