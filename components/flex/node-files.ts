import * as pulumi from "@pulumi/pulumi";
import { SECRET_NAMES } from "../../providers/state";
import type { Inputs, Results } from "../../providers/state";
import type { ThisRun } from "../../providers/this-run";
import type { InputsOf } from "../inputs";

/**
 * This object's text is stored in state, and refresh and delete run the stored text. So it only
 * forwards to the installed package, and must never change: a change is a diff on every node.
 */
const provider: pulumi.dynamic.ResourceProvider = {
  check: (olds, news) => require("pulumi-aks-bootstrap/provider").check(olds, news),
  diff: (id, olds, news) => require("pulumi-aks-bootstrap/provider").diff(id, olds, news),
  create: (news) => require("pulumi-aks-bootstrap/provider").create(news),
  read: (id, props) => require("pulumi-aks-bootstrap/provider").read(id, props),
  update: (id, olds, news) => require("pulumi-aks-bootstrap/provider").update(id, olds, news),
  delete: (id, props) => require("pulumi-aks-bootstrap/provider").delete(id, props),
};

/** The files on one host. */
export class NodeFiles extends pulumi.dynamic.Resource {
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
      // Release 0.1 stored every file's text here, and the first update would print all of it as it goes.
      hideDiffs: ["files", "modes"],
    };
    super(provider, name, { ...inputs, ...results }, options, "aks-bootstrap", "Files");
  }
}
