// What a provider needs in one run and Pulumi need not store.
//
// Pulumi stores a resource's inputs as `check` returns them, and its outputs as well. So `check` keeps the inputs as they
// came, for the diff and the update that follow in the same process, and returns only what tells that they have changed.
import { writeFileSync } from "node:fs";
import { z } from "zod";
import { fieldAt } from "../core/basics/tree";
import { UNKNOWN_IMPACT } from "../core/compile/impact";
import type { Impact } from "../core/compile/impact";
import { UNKNOWN_VALUE } from "./properties";
import type { Properties } from "./properties";

export interface ThisRun {
  /** In a preview: the packed plan, with marks for what is not known yet. */
  readonly draft?: string;
  /** In a preview: the file in which the program looks for the change's impact. */
  readonly impactFile?: string;
  /** For each file of the plan that is too large to pass through the engine, where it lies on this machine. */
  readonly sources?: Readonly<Record<string, string>>;
}

export function sourcesOf(news: Properties): ThisRun["sources"] {
  return z
    .record(z.string(), z.string())
    .optional()
    .parse(fieldAt(news, "thisRun", "sources"));
}

/** Does nothing outside a preview. */
export function leaveImpact(news: Properties, impactOf: (draft: string) => Impact): void {
  const [draft, file] = [fieldAt(news, "thisRun", "draft"), fieldAt(news, "thisRun", "impactFile")];
  if (typeof file !== "string") return;
  writeFileSync(
    file,
    JSON.stringify(typeof draft === "string" && draft !== UNKNOWN_VALUE ? impactOf(draft) : UNKNOWN_IMPACT),
  );
}

export class CheckedInputs {
  private readonly byResource: Map<unknown, Properties> = new Map();

  /** `keyOf` tells a stack's resources apart by their inputs. */
  constructor(private readonly keyOf: (inputs: Properties) => unknown) {}

  /** Returns the inputs without `thisRun`. */
  keep(news: Properties): Properties {
    this.byResource.set(this.keyOf(news), news);
    const { thisRun: _thisRun, ...stored } = news;
    return stored;
  }

  /** The inputs as the program gave them. A refresh has none, since it calls no `check`. */
  recall(stored: Properties): Properties | undefined {
    return this.byResource.get(this.keyOf(stored));
  }
}
