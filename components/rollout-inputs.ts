// A config and a rollout's arguments, as the inputs that a host's provider and a pool's have in common.
import { randomUUID } from "node:crypto";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { isMarked } from "../core/basics/marks";
import { formatField } from "../core/basics/problems";
import { secretsInText } from "../core/basics/secret-text";
import { fieldAt, mapTree } from "../core/basics/tree";
import type { Compilation } from "../core/compile/masked";
import { parse } from "../core/input/validate";
import type { NodeState } from "../core/node/state";
import { listingDigest, maskerOf } from "../core/preview/listing";
import { showValues } from "../core/preview/show";
import { policySchema } from "../core/rollout/policy";
import type { RolloutPolicy } from "../core/rollout/policy";
import { maskInput } from "../core/spec/roles";
import { reportedImpactSchema } from "../providers/run";
import type { ReportedImpact } from "../providers/run";
import { kubeconfigOf } from "./cluster/access";
import type { ClusterAccess } from "./cluster/access";
import { evenIfUnknown, onceKnown } from "./config/node-config";
import type { CompiledConfig } from "./config/node-config";
import { explained } from "./errors";
import type { Resolved } from "./inputs";

export interface ParsedArgs<Args> {
  readonly actual: Args;
  /** As they were given, with no defaults; and the same with marks for their secrets. */
  readonly given: unknown;
  readonly masked: unknown;
  readonly secrets: readonly string[];
}

export interface CommonInputs {
  readonly node: pulumi.Output<unknown>;
  readonly policy: pulumi.Output<unknown>;
  readonly kubeconfig: pulumi.Output<string> | undefined;
  readonly redact: pulumi.Output<string[]>;
  readonly settings: pulumi.Output<Record<string, string>>;
  /** A digest of the config's lines. If only hidden inputs changed, Pulumi would print all the others. */
  readonly revision: pulumi.Output<string>;
  /** In a preview, where the provider leaves the change's impact. It is not stored. */
  readonly impactFile: string | undefined;
}

interface Rollout<Args> {
  readonly label: string;
  readonly compiled: Promise<CompiledConfig>;
  readonly args: pulumi.Output<ParsedArgs<Args>>;
  readonly cluster: ClusterAccess | undefined;
  readonly nodeName?: pulumi.Input<string | undefined>;
  nodeOf(compilation: Compilation, args: Args): NodeState;
  /** What a diff is to show besides the policy. */
  settingsOf?(compilation: Compilation, masked: unknown): Promise<Record<string, string | undefined>>;
}

const POLICY_FIELDS: readonly string[] = policySchema.keyof().options;

let impactFolder: string | undefined;

export function parseArgs<Args>(schema: z.ZodType<Args>, { value, secretPaths }: Resolved): ParsedArgs<Args> {
  const { masked, secrets } = maskInput(schema, value, secretPaths);
  const beforeReset = fieldAt(value, "agent", "beforeReset");
  const inScript = typeof beforeReset === "string" ? secretsInText(beforeReset) : [];
  return { actual: parse(schema, value), given: value, masked, secrets: [...Object.values(secrets), ...inScript] };
}

/**
 * A secret whose parts may be unknown. `pulumi.secret` would make all of it unknown, and then the provider could tell
 * nothing in a preview. So this is in the form in which Pulumi's protocol carries a secret.
 */
export function secretInParts(value: unknown): unknown {
  return { [pulumi.runtime.specialSigKey]: pulumi.runtime.specialSecretSig, value };
}

/** `known` takes the place of each text that is not known yet. An unknown path could be that of any file. */
function nodeInput(node: NodeState, { known }: CompiledConfig, nodeName: Rollout<never>["nodeName"]): unknown {
  if (node.files.some(({ path }) => isMarked(path))) return known;
  const parts = { ...node, digest: known.apply(() => node.digest), nodeName: nodeName ?? node.nodeName };
  return secretInParts(mapTree(parts, (value) => (isMarked(value) ? known : value)));
}

function showPolicy(masked: unknown): Record<string, string> {
  const shown: Record<string, string> = {};
  mapTree(masked, (value, path) => {
    const isText = typeof value === "string" || typeof value === "number" || typeof value === "boolean";
    if (isText && POLICY_FIELDS.includes(String(path[0]))) shown[formatField(path)] = String(value);
    return value;
  });
  return shown;
}

function newImpactFile(): string {
  if (impactFolder === undefined) {
    const folder = (impactFolder = mkdtempSync(join(tmpdir(), "aks-bootstrap-impact-")));
    process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  }
  return join(impactFolder, randomUUID());
}

export function commonInputs<Args extends RolloutPolicy>(rollout: Rollout<Args>): CommonInputs {
  const { label, compiled, args, cluster, nodeName } = rollout;
  const node = args.apply(({ actual }) =>
    compiled.then((config) => {
      const { compilation } = config;
      const state = compilation && explained(label, () => rollout.nodeOf(compilation, actual));
      return state ? nodeInput(state, config, nodeName) : config.known;
    }),
  );
  const redact = args.apply((known) =>
    onceKnown(compiled, ({ secrets }) => [...new Set([...Object.values(secrets), ...known.secrets])].sort()),
  );
  const settings = args.apply(({ masked }) =>
    evenIfUnknown(compiled, (compilation) =>
      Promise.resolve(rollout.settingsOf?.(compilation, masked)).then((own) =>
        showValues({ ...own, ...showPolicy(masked) }, maskerOf(compilation)),
      ),
    ),
  );
  const policy = args.apply(({ given }) =>
    Object.fromEntries(POLICY_FIELDS.map((name) => [name, fieldAt(given, name)])),
  );
  return {
    node,
    policy: pulumi.secret(policy),
    kubeconfig: cluster && kubeconfigOf(label, cluster),
    redact: pulumi.secret(redact),
    settings,
    revision: evenIfUnknown(compiled, listingDigest),
    impactFile: pulumi.runtime.isDryRun() ? newImpactFile() : undefined,
  };
}

/** Waits until the engine has compared `resource`. The result is undefined if nothing is to happen on a node. */
export function impactOn(
  resource: pulumi.Resource,
  { impactFile }: CommonInputs,
): pulumi.Output<ReportedImpact | undefined> {
  return resource.urn.apply(() =>
    impactFile !== undefined && existsSync(impactFile)
      ? reportedImpactSchema.parse(JSON.parse(readFileSync(impactFile, "utf8")))
      : undefined,
  );
}
