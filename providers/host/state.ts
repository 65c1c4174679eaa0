// What a host keeps in Pulumi's state. Every release must go on reading it: see docs/formats.md.
import { z } from "zod";
import { digestsSchema } from "../../core/node/state";
import { agentSchema } from "../../core/rollout/agent";
import { rolloutInputsSchema, SECRET_INPUTS } from "../rollout-inputs";

export const HOST_STATE_VERSION = 3;

export const hostInputsSchema = rolloutInputsSchema.extend({
  stateVersion: z.literal(HOST_STATE_VERSION),
  unreachable: z.boolean(),
  /** Parsed only when it is used. */
  connection: z.unknown(),
  agent: agentSchema.optional(),
  /** `size` counts the hosts that can be reached. */
  fleet: z.object({ name: z.string(), size: z.number() }).optional(),
  address: z.string(),
  /** These two are only there to be read in a diff, which prints all the inputs of a resource that is deleted. */
  config: z.string().optional(),
  onDelete: z.string().optional(),
});

export const hostStateSchema = hostInputsSchema.extend({
  knownKeys: digestsSchema,
  hasJoined: z.boolean(),
  joinedWith: digestsSchema.default({}),
  /** The names under which the host's ledger may hold the files, until an update has claimed them by id. */
  formerNames: z.array(z.string()).default([]),
  /** Files that the host lacks, and gets with its next change, since they alone are not worth a restart. */
  postponed: z.array(z.string()).default([]),
  changed: z.array(z.string()),
  /** When a change last did something on the host. */
  changedAt: z.string().optional(),
  skipped: z.array(z.string()),
  /** What the last refresh found to differ. */
  drifted: z.array(z.string()),
  /** Set when the host may lack part of `node`, which then also holds all that earlier configs may have left. */
  needsRetry: z.boolean(),
});

export type HostInputs = z.output<typeof hostInputsSchema>;
export type HostState = z.output<typeof hostStateSchema>;

/** The known keys are listed by address, which may be secret, and so may a label that the worker joined with. */
export const HOST_SECRETS: readonly (keyof HostState)[] = [
  ...SECRET_INPUTS,
  "connection",
  "agent",
  "knownKeys",
  "joinedWith",
];
