// A config's listing, in the two forms that suit Pulumi. They are stored in state, so they hold no raw argument.
//
// When a component changes, Pulumi prints every value of a map, changed or not, but only the changed lines of a text. When
// one is new, it cuts a text off after 150 bytes. So `lines` is for an update, and `files`, which an update hides, is for a create.
import * as pulumi from "@pulumi/pulumi";
import type { Compilation } from "../../core/compile/masked";
import { labelLines, titleLines } from "../../core/preview/lines";
import { evenIfUnknown } from "./compiled-config";
import type { CompiledConfig } from "./compiled-config";
import { digestOfOtherSecrets } from "../../core/preview/fingerprints";
import { listingOf } from "../../core/preview/listing";
import type { Listing } from "../../core/preview/listing";

/** An earlier release stored the last three, and an upgrade would print them as it takes them out. */
export const HIDDEN_INPUTS: readonly string[] = ["files", "modes", "firstBoot", "secrets"];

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
  const texts = entries.map(
    ([name, { text, isPatch }]) => [name, isPatch ? text.trimEnd().split("\n") : text] as const,
  );
  const secrets = digestOfOtherSecrets(compilation);
  return {
    ...Object.fromEntries(texts),
    "(modes)": Object.fromEntries(entries.flatMap(([name, { about }]) => (about ? [[name, about]] : []))),
    // Without this, the config would not show as changed when only such a secret has.
    ...(secrets === undefined ? {} : { "(secrets)": pulumi.secret(secrets) }),
  };
}

/** `base` is the config that this one extends. */
export function shownInputs(config: Promise<CompiledConfig>, base: Promise<CompiledConfig> | undefined): pulumi.Inputs {
  const show = <T>(form: (listing: Listing, compilation: Compilation) => T): pulumi.Output<T> =>
    evenIfUnknown(config, (compilation) =>
      Promise.resolve(base).then((lower) => form(listingOf(compilation, lower?.compilation), compilation)),
    );
  return { lines: show(asLines), files: show(asFiles) };
}
