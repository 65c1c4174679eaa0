import type * as pulumi from "@pulumi/pulumi";
import { SECRET_NAMES } from "../../providers/state";
import type { Inputs, Results } from "../../providers/state";
import type { ThisRun } from "../../providers/this-run";
import { DynamicResource } from "../dynamic-resource";
import type { InputsOf } from "../inputs";

/** The files on one host. */
export class NodeFiles extends DynamicResource {
  declare readonly changed: pulumi.Output<Results["changed"]>;
  declare readonly skipped: pulumi.Output<Results["skipped"]>;
  /** Undefined under a user's mocks. */
  declare readonly knownKeys: pulumi.Output<Results["knownKeys"] | undefined>;
  declare readonly installation: pulumi.Output<Results["installation"]>;

  constructor(
    name: string,
    inputs: InputsOf<Inputs> & { thisRun: InputsOf<ThisRun> },
    opts: pulumi.CustomResourceOptions,
  ) {
    const results = { changed: undefined, skipped: undefined, knownKeys: undefined, installation: undefined };
    // The known keys are listed by address, which may be secret, and so may a label that the worker joined with.
    // Under `--replace`, a delete that came last would undo the new resource's files.
    const options = {
      ...opts,
      additionalSecretOutputs: [...SECRET_NAMES, "knownKeys", "joinedWith", "formerActions"],
      deleteBeforeReplace: true,
      // Release 0.1 stored every file's text and a longer provider, and the first update would print all of that.
      hideDiffs: ["files", "modes", "__provider"],
    };
    super("Files", name, { ...inputs, ...results }, options);
  }
}
