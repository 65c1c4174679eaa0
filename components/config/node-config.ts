import * as pulumi from "@pulumi/pulumi";
import { customDataOf } from "../../core/custom-data/render";
import { checkFirstBoot } from "../../core/compile/first-boot";
import { diskSources } from "../../core/compile/sources";
import type { Sources } from "../../core/compile/sources";
import type { SpecInput, SpecLayer } from "../../core/spec/schema";
import { explained, warnOn } from "../errors";
import { resolveInputs, setBy } from "../inputs";
import type { Field, Resolved } from "../inputs";
import { compileConfig, evenIfUnknown, onceKnown } from "./compiled-config";
import type { CompiledConfig } from "./compiled-config";
import { HIDDEN_INPUTS, shownInputs } from "./shown-inputs";
import { showFiles } from "../../core/preview/views";

/** A node's spec. Any value may be an Output, and unknown in a preview. */
export type NodeConfigArgs = { readonly [Key in keyof SpecInput]: Field<SpecInput[Key]> };

/** The arguments of `extend`: any part of a spec. A `null` removes a value that the base config has set. */
export type NodeConfigLayer = { readonly [Key in keyof SpecLayer]: Field<SpecLayer[Key]> };

/** @internal */
export interface Base {
  readonly layers: Promise<readonly Resolved[]>;
  readonly compiled: Promise<CompiledConfig>;
  readonly sources: Sources;
}

/**
 * What a node is given: the contract, files, units, kernel settings, a hotfix and more. It creates nothing itself,
 * and a preview shows on it the lines that change in each file.
 */
export class NodeConfig extends pulumi.ComponentResource {
  /** The text of each file on the node, by path, with secrets masked. */
  readonly manifest: pulumi.Output<Record<string, string>>;
  /** @internal */
  readonly layers: Promise<readonly Resolved[]>;
  /** @internal */
  readonly compiled: Promise<CompiledConfig>;
  /** @internal */
  readonly sources: Sources;
  /** @internal */
  readonly name: string;
  readonly #label: string;
  #customData: pulumi.Output<string> | undefined;

  /** With `extends`, the files that it names may give what `args` leaves out. */
  constructor(
    name: string,
    args: NodeConfigArgs | (NodeConfigLayer & { readonly extends: string[] }),
    opts?: pulumi.ComponentResourceOptions,
  );
  /** @internal */
  constructor(name: string, args: NodeConfigLayer, opts: pulumi.ComponentResourceOptions | undefined, base: Base);
  constructor(
    name: string,
    args: NodeConfigArgs | NodeConfigLayer,
    opts?: pulumi.ComponentResourceOptions,
    base?: Base,
  ) {
    const label = `NodeConfig "${name}"`;
    const sources = base?.sources ?? diskSources();
    const layers = Promise.all([base?.layers ?? [], resolveInputs({ ...args })]).then(([lower, own]) => [
      ...lower,
      own,
    ]);
    const compiled = layers.then((known) => explained(label, () => compileConfig(known, sources)));
    const manifest = evenIfUnknown(compiled, showFiles);
    super("aks-bootstrap:index:NodeConfig", name, shownInputs(compiled, base?.compiled), {
      ...opts,
      hideDiffs: [...HIDDEN_INPUTS, ...(opts?.hideDiffs ?? [])],
    });

    this.manifest = manifest;
    this.layers = layers;
    // Nodes wait for this, so that none has changed if the engine refuses the config, as it may under a saved plan.
    this.compiled = compiled.then((known) => new Promise((resolve) => this.urn.apply(() => resolve(known))));
    this.sources = sources;
    this.name = name;
    this.#label = label;
    // Exporting a resource from a stack copies its enumerable properties into state.
    for (const property of ["layers", "compiled", "sources", "name"])
      Object.defineProperty(this, property, { enumerable: false });
    const warnings = evenIfUnknown(compiled, ({ actual }) => actual.warnings);
    warnOn(this, warnings);
    this.registerOutputs();
  }

  /**
   * A new config, with `args` laid over this one. Maps merge by key, `files` by path and `units` by name, and other
   * lists add up. This config stays as it is.
   */
  extend(name: string, args: NodeConfigLayer, opts?: pulumi.ComponentResourceOptions): NodeConfig {
    const layers = this.layers.then((known) => known.map((layer) => setBy(this.#label, layer)));
    return new NodeConfig(name, args, opts, { layers, compiled: this.compiled, sources: this.sources });
  }

  /** The custom data, as base64 and secret. It is rendered on first use, so Azure's size limit binds no `FlexNode`. */
  get customData(): pulumi.Output<string> {
    if (this.#customData) return this.#customData;
    const warnings = evenIfUnknown(this.compiled, ({ actual }) => checkFirstBoot(actual).warnings);
    warnOn(this, warnings);
    const rendered = onceKnown(this.compiled, ({ actual }) => explained(this.#label, () => customDataOf(actual)));
    this.#customData = pulumi.secret(rendered);
    return this.#customData;
  }
}
