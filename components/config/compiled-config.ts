// A config's resolved arguments, compiled, and the two ways to make an Output of that.
import * as pulumi from "@pulumi/pulumi";
import { compileWithSecrets } from "../../core/compile/masked";
import type { Compilation } from "../../core/compile/masked";
import type { Sources } from "../../core/compile/sources";
import type { Resolved } from "../inputs";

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
