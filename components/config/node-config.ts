import * as pulumi from "@pulumi/pulumi";
import { customDataOf } from "../../core/custom-data/render";
import { diskSources } from "../../core/compile/sources";
import type { Sources } from "../../core/compile/sources";
import type { SpecInput } from "../../core/spec/schema";
import { explained, warnOn } from "../errors";
import { resolveInputs } from "../inputs";
import type { Field, Resolved } from "../inputs";
import { renderSpec } from "./compiled-config";
import type { RenderedSpec } from "./compiled-config";
import { exact, fingerprintSecrets, showFiles, showFirstBoot, showModes, view } from "./views";

/** A node's spec. Any value may be an Output, and unknown in a preview. */
export type NodeConfigArgs = { readonly [Key in keyof SpecInput]: Field<SpecInput[Key]> };

/**
 * What a node is given: the contract, files, a hotfix and nspawn ordering. It creates nothing itself,
 * and a preview shows a diff of each node file on it.
 */
export class NodeConfig extends pulumi.ComponentResource {
  /** The text of each file on the node, by path, with secrets masked. */
  readonly manifest: pulumi.Output<Record<string, string>>;
  /** @internal */
  readonly resolved: Promise<Resolved>;
  /** @internal */
  readonly rendered: Promise<RenderedSpec>;
  /** @internal */
  readonly sources: Sources;
  readonly #label: string;
  #customData: pulumi.Output<string> | undefined;

  constructor(name: string, args: NodeConfigArgs, opts?: pulumi.ComponentResourceOptions) {
    const label = `NodeConfig "${name}"`;
    const sources = diskSources();
    const resolved = resolveInputs({ ...args });
    const rendered = resolved.then((spec) => explained(label, () => renderSpec(spec, sources)));
    const manifest = view(rendered, showFiles);
    // These are stored in state and shown in diffs, so the raw arguments must never go here.
    const shown = {
      files: manifest,
      modes: view(rendered, showModes),
      firstBoot: view(rendered, showFirstBoot),
      // A promise, because inside an Output one secret would hide the names of all.
      secrets: rendered.then(({ rendering }) => rendering && fingerprintSecrets(rendering)),
    };
    super("aks-bootstrap:index:NodeConfig", name, shown, opts);

    this.manifest = manifest;
    this.resolved = resolved;
    this.rendered = rendered;
    this.sources = sources;
    this.#label = label;
    // Exporting a resource from a stack copies its enumerable properties into state.
    for (const property of ["resolved", "rendered", "sources"])
      Object.defineProperty(this, property, { enumerable: false });
    warnOn(
      this,
      view(rendered, ({ plan }) => plan.warnings),
    );
    this.registerOutputs();
  }

  /** The custom data, as base64 and secret. It is rendered on first use, so Azure's size limit binds no `FlexNode`. */
  get customData(): pulumi.Output<string> {
    this.#customData ??= pulumi.secret(
      exact(this.rendered, ({ plan }) => explained(this.#label, () => customDataOf(plan))),
    );
    return this.#customData;
  }
}
