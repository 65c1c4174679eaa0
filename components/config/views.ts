// What a preview shows of a plan.
import { createHmac } from "node:crypto";
import * as pulumi from "@pulumi/pulumi";
import { sha256 } from "../../core/basics/bytes";
import { showMarks } from "../../core/basics/marks";
import { MASK, TOKEN } from "../../core/basics/token";
import type { CompiledSpec } from "../../core/compile/compile";
import { bootPlan } from "../../core/compile/delivery";
import type { Compilation } from "../../core/compile/masked";
import { APPLIER_DIGEST } from "../../core/custom-data/boot-script";
import { envelopeDigest, formatOf } from "../../core/custom-data/render";
import { allFiles } from "../../core/plan/plan";
import type { StreamFile } from "../../core/plan/plan";
import { digestOf } from "../../core/plan/stream";
import { masker, secretsInFile, secretsInPlan } from "../../core/preview/secrets";
import type { Masker } from "../../core/preview/secrets";
import { showContent, showMode, showSettings } from "../../core/preview/show";
import { showUserData } from "../../core/preview/user-data";
import type { Spec } from "../../core/spec/schema";
import { userDataOf } from "../../core/spec/user-data";

export type Texts = Record<string, string>;

export function maskerOf({ actual }: Compilation): Masker {
  return masker(secretsInPlan(bootPlan(actual)));
}

/** Two paths that are unknown look the same, so the later one gets a number. */
export function byPath(files: readonly StreamFile[], show: (file: StreamFile) => string): Texts {
  const shown = new Map<string, string>();
  for (const file of files) {
    const path = showMarks(file.path);
    shown.set(shown.has(path) ? `${path} (${shown.size + 1})` : path, showMarks(show(file)));
  }
  return Object.fromEntries(shown);
}

/** Whole files, whatever the delivery, since that is what the node ends up with. */
function nodeFiles({ plan, hotfix }: CompiledSpec): StreamFile[] {
  return [...plan.files, ...(hotfix.own?.files ?? [])];
}

export function showFiles(compilation: Compilation): Texts {
  const mask = maskerOf(compilation);
  return byPath(nodeFiles(compilation.masked), (file) => showContent(file, mask));
}

export function showModes({ masked }: Compilation): Texts {
  return byPath(nodeFiles(masked), showMode);
}

function userDataIn(spec: Spec, show: (text: string) => string): Texts {
  return Object.fromEntries(
    Object.entries(userDataOf(spec)).flatMap(([name, text]) => (text ? [[name, show(text)]] : [])),
  );
}

/** Everything besides the files that goes into the custom data. */
export function showFirstBoot(compilation: Compilation): Texts {
  const { spec, hotfix } = compilation.masked;
  const plan = bootPlan(compilation.masked);
  const kept = allFiles(plan).filter(({ kind }) => kind === "stock-file");
  const deltaBases = (hotfix.delivered?.files ?? []).flatMap(({ before }) => before ?? []);
  return {
    format: `${formatOf(spec)} ${envelopeDigest(spec)}`,
    applier: APPLIER_DIGEST.slice(0, 12),
    ...showSettings(plan, maskerOf(compilation)),
    ...userDataIn(spec, (text) => showUserData(text, maskerOf(compilation))),
    ...(kept.length > 0 ? { keptByCustomImages: kept.map(({ path }) => path).join(" ") } : {}),
    ...(deltaBases.length > 0 ? { deltaBase: sha256(deltaBases.join()).slice(0, 12) } : {}),
  };
}

/**
 * The engine marks no line when only a component's secret input changes. A digest that is keyed by the
 * token can be shown: to test a guess against it takes the token, which travels with the other secrets anyway.
 */
function fingerprint(text: string, token: string = ""): pulumi.Input<string> {
  return TOKEN.test(token)
    ? createHmac("sha256", token).update(text).digest("hex").slice(0, 8)
    : pulumi.secret(sha256(text));
}

/** One fingerprint for each thing that is masked, so that a diff names the secret that changed. */
export function fingerprintSecrets(compilation: Compilation): Record<string, pulumi.Input<string>> {
  const { actual, secrets } = compilation;
  const mask = maskerOf(compilation);
  const { query = "", proxy = "" } = bootPlan(actual).hotfix?.download ?? {};
  const generated = new Set(actual.plan.files.map(({ path }) => path));
  for (const { path } of actual.spec.files) generated.delete(path);
  // A generated file changes with every label, so only its secrets count.
  const hiddenIn = (file: StreamFile): string =>
    generated.has(file.path)
      ? secretsInFile(file).join()
      : showContent(file, mask).includes(MASK)
        ? digestOf(file)
        : "";
  const hidden = {
    ...secrets,
    ...byPath(nodeFiles(actual), hiddenIn),
    ...userDataIn(actual.spec, String),
    "hotfix download": query + proxy,
  };
  return Object.fromEntries(
    Object.entries(hidden).flatMap(([name, text]) =>
      text ? [[name, fingerprint(text, actual.spec.contract?.bootstrapToken)]] : [],
    ),
  );
}
