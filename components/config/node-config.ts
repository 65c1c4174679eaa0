// `NodeConfig`: its resolved arguments, compiled, and what a diff shows of them.
import * as pulumi from "@pulumi/pulumi";
import { checkFirstBoot } from "../../core/compile/first-boot";
import { compileWithSecrets } from "../../core/compile/masked";
import type { Compilation } from "../../core/compile/masked";
import { diskSources } from "../../core/compile/sources";
import type { Sources } from "../../core/compile/sources";
import { customDataOf } from "../../core/custom-data/render";
import { labelLines, titleLines } from "../../core/preview/lines";
import { digestOfOtherSecrets, listingOf, showFiles } from "../../core/preview/listing";
import type { Entry, Listing } from "../../core/preview/listing";
import type { SpecInput, SpecLayer } from "../../core/spec/schema";
import { explained, warnOn } from "../errors";
import { resolveInputs, setBy } from "../inputs";
import type { Field, Resolved } from "../inputs";

export interface CompiledConfig {
  /** Absent in a preview where more than text is unknown, such as a whole map. */
  readonly compilation: Compilation | undefined;
  readonly known: pulumi.Output<true>;
}

/** `layers` are the weakest first. The result is known once all of them are. */
export function compileConfig(layers: readonly Resolved[], sources: Sources): CompiledConfig {
  const known = pulumi.all(layers.map((layer) => layer.known)).apply((): true => true);
  return { compilation: compileWithSecrets(layers, sources), known };
}

/** An Output of `make`, which gets marks for unknown text. It is never secret, and unknown only when nothing can be compiled. */
export function evenIfUnknown<T>(
  config: Promise<CompiledConfig>,
  make: (compilation: Compilation) => T | Promise<T>,
): pulumi.Output<T> {
  return pulumi.output(config.then(({ compilation, known }) => (compilation ? pulumi.output(true) : known))).apply(() =>
    config.then(({ compilation }) => {
      if (!compilation) throw new Error("a spec whose values are all known was not compiled");
      return make(compilation);
    }),
  );
}

/** An Output of `make`, once every value is known. It is for the caller to mark as secret. */
export function onceKnown<T>(config: Promise<CompiledConfig>, make: (compilation: Compilation) => T): pulumi.Output<T> {
  const known = pulumi.output(config.then((compiled) => compiled.known));
  // `make` also runs on the marks for unknown values, so that its errors show in the preview.
  const result = evenIfUnknown(config, (compilation) => [make(compilation)] as const);
  return known.apply(() => result).apply(([value]) => value);
}

// A config's listing, in the two forms that suit Pulumi. They are stored in state, so they hold no raw argument.
//
// When a component changes, Pulumi prints every value of a map, changed or not, but only the changed lines of a text. When
// one is new, it cuts a text off after 150 bytes. So `lines` is for an update, and `files`, which an update hides, is for a create.

/** An earlier release stored the last three, and an upgrade would print them as it takes them out. */
const HIDDEN_INPUTS: readonly string[] = ["files", "modes", "firstBoot", "secrets"];

/** A heading. It also stops Pulumi from parsing the text as YAML and showing it field by field. */
const FIRST_LINE = "Each line of the node's files and settings\n";

function asLines(listing: Listing): string {
  const parts = Object.entries(listing).map(
    ([name, { about, text }]) => (about ? titleLines(name, about) : "") + labelLines(name, text),
  );
  return FIRST_LINE + parts.join("");
}

function asFiles(listing: Listing, compilation: Compilation): Record<string, unknown> {
  const entries = Object.entries(listing);
  // Pulumi prints each item of a list.
  const shown = ({ text, isPatch }: Entry): string | string[] => (isPatch ? text.trimEnd().split("\n") : text);
  const secrets = digestOfOtherSecrets(compilation);
  return {
    ...Object.fromEntries(entries.map(([name, entry]) => [name, shown(entry)])),
    "(modes)": Object.fromEntries(entries.flatMap(([name, { about }]) => (about ? [[name, about]] : []))),
    // Without this, the config would not show as changed when only such a secret has.
    ...(secrets === undefined ? {} : { "(secrets)": pulumi.secret(secrets) }),
  };
}

/** `base` is the config that this one extends. */
function shownInputs(config: Promise<CompiledConfig>, base: Promise<CompiledConfig> | undefined): pulumi.Inputs {
  const show = <T>(form: (listing: Listing, compilation: Compilation) => T): pulumi.Output<T> =>
    evenIfUnknown(config, (compilation) =>
      Promise.resolve(base).then((lower) => form(listingOf(compilation, lower?.compilation), compilation)),
    );
  return { lines: show(asLines), files: show(asFiles) };
}

/** A node's spec. Any value may be an Output, and unknown in a preview. */
export type NodeConfigArgs = { readonly [Key in keyof SpecInput]: Field<SpecInput[Key]> };

/** The arguments of `extend`: any part of a spec. A `null` removes a value that the base config has set. */
export type NodeConfigLayer = { readonly [Key in keyof SpecLayer]: Field<SpecLayer[Key]> };

interface Base {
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
    const own = resolveInputs({ ...args });
    const layers = Promise.all([base?.layers ?? [], own]).then((lowestFirst) => lowestFirst.flat());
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
