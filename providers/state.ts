// What a FlexNode keeps in Pulumi's state. Every release must go on reading it: see docs/formats.md.
import { z } from "zod";
import { gunzip, gzip } from "../core/basics/bytes";
import { MAX_STREAM_BYTES } from "../core/basics/limits";
import { isRecord } from "../core/basics/tree";

export const STATE_VERSION = 1;

/** How a value that is unknown in a preview reaches a provider. */
export const UNKNOWN: string = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";

const texts = z.record(z.string(), z.string());

const inputsSchema = z.object({
  stateVersion: z.literal(STATE_VERSION),
  /** The resource's name in the node's ledger. */
  owner: z.string(),
  unreachable: z.boolean(),
  /** Secret. Parsed only when it is used. */
  connection: z.unknown(),
  /** Secret: the applier's stream, packed. */
  plan: z.string(),
  /** Secret: what to hide in anything that the host prints. */
  redact: z.array(z.string()),
  /** Secret. Present when destroying must reset the agent. */
  agent: z.object({ beforeReset: z.string().optional(), release: z.string().optional() }).optional(),
  /** These four are only there to be read in a diff. */
  address: z.string(),
  files: texts,
  modes: texts,
  settings: texts,
});

const resultsSchema = z.object({
  /** The name that the ledger is known to hold, which lags behind `owner` after a rename. */
  claimedAs: z.string(),
  knownKeys: texts,
  /** Changes when the host has to join again, because it was rebuilt or its agent was reset. */
  installation: z.string(),
  /** Secret: the settings that a flex host's worker got when it joined. */
  joinedWith: texts.optional(),
  changed: z.array(z.string()),
  skipped: z.array(z.string()),
  /** What the last refresh found to differ. */
  drifted: z.array(z.string()),
});

export type Inputs = z.output<typeof inputsSchema>;
export type Results = z.output<typeof resultsSchema>;
export type State = Inputs & Results;

export const INPUT_NAMES: readonly (keyof Inputs)[] = inputsSchema.keyof().options;
export const SECRET_NAMES: readonly (keyof Inputs)[] = ["connection", "plan", "redact", "agent"];

export function readInputs(value: unknown): Inputs {
  if (isRecord(value) && value.stateVersion !== STATE_VERSION) {
    throw new Error("this node's state was written by a newer pulumi-aks-bootstrap; upgrade the package");
  }
  return inputsSchema.parse(value);
}

/** In a preview any input may be unknown, and then there is nothing to read. */
export function readIfKnown(value: unknown): Inputs | undefined {
  const inputs = inputsSchema.safeParse(value).data;
  return inputs?.plan === UNKNOWN ? undefined : inputs;
}

export function readState(value: unknown): State {
  return { ...readInputs(value), ...resultsSchema.parse(value) };
}

export function packStream(stream: string): string {
  return gzip(stream).toString("base64");
}

export function unpackStream(packed: string): string {
  return gunzip(Buffer.from(packed, "base64"), MAX_STREAM_BYTES).toString("latin1");
}
