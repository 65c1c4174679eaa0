import * as pulumi from "@pulumi/pulumi";
import { customDataOf } from "../../core/custom-data/render";
import { diskSources } from "../../core/compile/sources";
import type { Sources } from "../../core/compile/sources";
import type { SpecInput } from "../../core/spec/schema";
import { explained, warnOn } from "../errors";
import { resolveInputs } from "../inputs";
import type { Field, Resolved } from "../inputs";
import { compileConfig, evenIfUnknown, onceKnown } from "./compiled-config";
import type { CompiledConfig } from "./compiled-config";
import { fingerprintSecrets, showFiles, showFirstBoot, showModes } from "./views";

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
  readonly compiled: Promise<CompiledConfig>;
  /** @internal */
  readonly sources: Sources;
  readonly #label: string;
  #customData: pulumi.Output<string> | undefined;

  constructor(name: string, args: NodeConfigArgs, opts?: pulumi.ComponentResourceOptions) {
    const label = `NodeConfig "${name}"`;
    const sources = diskSources();
    const resolved = resolveInputs({ ...args });
    const compiled = resolved.then((spec) => explained(label, () => compileConfig(spec, sources)));
    const manifest = evenIfUnknown(compiled, showFiles);
    // These are stored in state and shown in diffs, so the raw arguments must never go here.
    const shown = {
      files: manifest,
      modes: evenIfUnknown(compiled, showModes),
      firstBoot: evenIfUnknown(compiled, showFirstBoot),
      // A promise, because inside an Output one secret would hide the names of all.
      secrets: compiled.then(({ compilation }) => compilation && fingerprintSecrets(compilation)),
    };
    super("aks-bootstrap:index:NodeConfig", name, shown, opts);

    this.manifest = manifest;
    this.resolved = resolved;
    this.compiled = compiled;
    this.sources = sources;
    this.#label = label;
    // Exporting a resource from a stack copies its enumerable properties into state.
    for (const property of ["resolved", "compiled", "sources"])
      Object.defineProperty(this, property, { enumerable: false });
    warnOn(
      this,
      evenIfUnknown(compiled, ({ actual }) => actual.warnings),
    );
    this.registerOutputs();
  }

  /** The custom data, as base64 and secret. It is rendered on first use, so Azure's size limit binds no `FlexNode`. */
  get customData(): pulumi.Output<string> {
    this.#customData ??= pulumi.secret(
      onceKnown(this.compiled, ({ actual }) => explained(this.#label, () => customDataOf(actual))),
    );
    return this.#customData;
  }
}
