// What a preview shows of a plan.
import { createHmac } from "node:crypto";
import * as pulumi from "@pulumi/pulumi";
import { sha256 } from "../../core/basics/bytes";
import { bootPlan } from "../../core/custom-data/boot-plan";
import { APPLIER_DIGEST } from "../../core/custom-data/boot-script";
import { envelopeDigest, formatOf } from "../../core/custom-data/render";
import type { StreamFile } from "../../core/plan/plan";
import { allFiles, showContent, showSettings } from "../../core/preview/show";
import { digestOf } from "../../core/plan/stream";
import { masker, secretsInFile, secretsInPlan } from "../../core/preview/secrets";
import type { Masker } from "../../core/preview/secrets";
import { showPlaceholders } from "../../core/basics/marks";
import { MASK, TOKEN } from "../../core/basics/token";
import type { RenderedSpec, Rendering } from "./compiled-config";

export type Texts = Record<string, string>;

/** An Output of `show`, which never depends on a secret, and is unknown only when nothing can be shown. */
export function view<T>(rendered: Promise<RenderedSpec>, show: (rendering: Rendering) => T): pulumi.Output<T> {
  return pulumi
    .output(rendered.then(({ rendering, known }) => (rendering ? pulumi.output(true) : known)))
    .apply(async () => {
      const { rendering } = await rendered;
      if (!rendering) throw new Error("a spec whose values are all known was not rendered");
      return show(rendering);
    });
}

/** An Output of `render`, once every value is known. It is for the caller to mark as secret. */
export function exact<T>(rendered: Promise<RenderedSpec>, render: (rendering: Rendering) => T): pulumi.Output<T> {
  const known = pulumi.output(rendered.then((spec) => spec.known));
  // Rendered with placeholders too, so that what is wrong with it is said in the preview.
  const result = view(rendered, (rendering) => [render(rendering)] as const);
  return known.apply(() => result).apply(([value]) => value);
}

function maskerOf({ plan }: Rendering): Masker {
  return masker(secretsInPlan(bootPlan(plan)));
}

export function byPath(files: readonly StreamFile[], show: (file: StreamFile) => string): Texts {
  return Object.fromEntries(files.map((file) => [showPlaceholders(file.path), showPlaceholders(show(file))]));
}

/** Whole files, whatever the delivery, since that is what the node ends up with. */
function nodeFiles({ masked }: Rendering): StreamFile[] {
  return [...masked.files, ...(masked.hotfix.own?.files ?? [])];
}

export function showFiles(rendering: Rendering): Texts {
  const mask = maskerOf(rendering);
  return byPath(nodeFiles(rendering), (file) => showContent(file, mask));
}

export function showModes(rendering: Rendering): Texts {
  return byPath(nodeFiles(rendering), ({ mode }) => mode);
}

/** Everything besides the files that goes into the custom data. */
export function showFirstBoot(rendering: Rendering): Texts {
  const { spec, hotfix } = rendering.masked;
  const plan = bootPlan(rendering.masked);
  const kept = allFiles(plan).filter(({ kind }) => kind === "stock-file");
  const deltaBases = (hotfix.delivered?.files ?? []).flatMap(({ before }) => before ?? []);
  return {
    format: `${formatOf(spec)} ${envelopeDigest(spec)}`,
    applier: APPLIER_DIGEST.slice(0, 12),
    ...showSettings(plan, maskerOf(rendering)),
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
export function fingerprintSecrets(rendering: Rendering): Record<string, pulumi.Input<string>> {
  const { plan, secrets } = rendering;
  const mask = maskerOf(rendering);
  const { query, curlrc } = bootPlan(plan).settings;
  const generated = new Set(plan.files.map(({ path }) => path));
  for (const { path } of plan.spec.files) generated.delete(path);
  // A generated file changes with every label, so only its secrets count.
  const hiddenIn = (file: StreamFile): string =>
    generated.has(file.path)
      ? secretsInFile(file).join()
      : showContent(file, mask).includes(MASK)
        ? digestOf(file)
        : "";
  const hidden = {
    ...secrets,
    ...byPath([...plan.files, ...(plan.hotfix.own?.files ?? [])], hiddenIn),
    "hotfix download": (query ?? "") + (curlrc ?? ""),
  };
  return Object.fromEntries(
    Object.entries(hidden).flatMap(([name, text]) =>
      text ? [[name, fingerprint(text, plan.spec.contract?.bootstrapToken)]] : [],
    ),
  );
}
