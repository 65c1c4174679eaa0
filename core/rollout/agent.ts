// The flex agent that a host is to get: the arguments, and what a rollout needs of them.
import { z } from "zod";
import { refuse } from "../basics/problems";
import { splitQuery } from "../basics/formats";
import { fields, matching, nonEmpty, seconds, text, url } from "../spec/fields";
import type { Named, TextField } from "../spec/fields";

/** The first release that has `preflight`, and reads the config that we write. */
const OLDEST = { tag: "v0.1.4", minor: 1, patch: 4, alpha: 9 };

function isTooOld(tag: string): boolean {
  const [, minor, patch, alpha] = (/^v0\.(\d+)\.(\d+)(?:[.-]alpha[.-](\d+))?/.exec(tag) ?? []).map(Number);
  if (minor === undefined || patch === undefined) return false;
  if (minor !== OLDEST.minor) return minor < OLDEST.minor;
  return patch === OLDEST.patch ? Number(alpha) < OLDEST.alpha : patch < OLDEST.patch;
}

const agentVersion: TextField = text((tag) => {
  if (!/^[a-z][\w.+-]*$/i.test(tag)) refuse(`must be a release's tag, with its v, such as ${OLDEST.tag}`);
  return isTooOld(tag)
    ? refuse(`is too old to join a host: it has no preflight, and wants another config. Use ${OLDEST.tag} or later`)
    : tag;
});

const digest = matching(/^[\da-f]{64}$/i, "must be a SHA-256 digest in hex").transform((hex) => hex.toLowerCase());

const argsSchema = fields({
  /**
   * A release of Azure/AKSFlexNode on GitHub, `v0.1.4` or later.
   * @default `url` is used; give one of the two
   */
  version: agentVersion.optional(),
  /**
   * A copy of a release: its `.tar.gz`, or the folder that holds one for each architecture.
   * @default GitHub
   */
  url: url("https").optional(),
  /** The SHA-256 of the release's archive, or one for each architecture. */
  sha256: z.union(
    [
      digest,
      fields({
        /**
         * The digest for x86-64 hosts.
         * @default such a host is refused
         */
        amd64: digest.optional(),
        /**
         * The digest for Arm hosts.
         * @default such a host is refused
         */
        arm64: digest.optional(),
      }),
    ],
    "must be a SHA-256 digest in hex, or {amd64, arm64} with one each",
  ),
  /**
   * How long to wait, after the agent has started, for kubelet to get its certificate.
   * @default 300
   */
  joinTimeoutSeconds: seconds().default(300),
  /**
   * With `rejoin`, a new version of the agent or of Kubernetes drains the host, resets it and joins it again. It needs `cluster`.
   * @default a host that has joined keeps its versions, and the preview warns
   */
  upgrade: z.literal("rejoin", 'must be "rejoin", or left out').optional(),
  /**
   * A bash script to run on this machine before a reset, such as `kubectl drain …` when there is no
   * `cluster`. It finds the host's address in `$AKS_BOOTSTRAP_HOST`. If it fails, nothing is reset.
   * @default none
   */
  beforeReset: nonEmpty.optional(),
}).refine((agent) => (agent.version === undefined) !== (agent.url === undefined), "needs one of version and url");

export interface AgentArgsSchema extends Named<typeof argsSchema> {}
export const agentArgsSchema: AgentArgsSchema = argsSchema;

export const agentSchema = z.object({
  /** The archive's URL, where `{arch}` stands for amd64 or arm64. */
  url: z.string(),
  amd64: z.string().optional(),
  arm64: z.string().optional(),
  timeoutSeconds: z.number(),
  usesArc: z.boolean(),
  rejoins: z.boolean(),
  beforeReset: z.string().optional(),
});

export type Agent = z.output<typeof agentSchema>;

export function agentOf(args: z.output<typeof argsSchema>, usesArc: boolean): Agent {
  const { version = "", url: mirror, sha256, joinTimeoutSeconds: timeoutSeconds, upgrade, beforeReset } = args;
  const { base, query = "" } = splitQuery(
    mirror ?? `https://github.com/Azure/AKSFlexNode/releases/download/${version}`,
  );
  const archive = /\.t(ar\.)?gz$/.test(base) ? base : `${base}/aks-flex-node-linux-{arch}.tar.gz`;
  const digests = typeof sha256 === "string" ? { amd64: sha256, arm64: sha256 } : sha256;
  return { url: archive + query, ...digests, timeoutSeconds, usesArc, rejoins: upgrade === "rejoin", beforeReset };
}
