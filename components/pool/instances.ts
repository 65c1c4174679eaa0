import type * as pulumi from "@pulumi/pulumi";
import { POOL_SECRET_NAMES } from "../../providers/pool/state";
import type { PoolInputs, PoolOutputs } from "../../providers/pool/state";
import type { ThisRun } from "../../providers/this-run";
import { DynamicResource } from "../dynamic-resource";
import type { InputsOf } from "../inputs";

/** The config on all of a pool's running instances. Deleting it sends nothing to an instance. */
export class Instances extends DynamicResource {
  declare readonly current: pulumi.Output<PoolOutputs["current"]>;
  declare readonly behind: pulumi.Output<PoolOutputs["behind"]>;

  constructor(
    name: string,
    inputs: InputsOf<PoolInputs> & { thisRun: InputsOf<ThisRun> },
    opts: pulumi.CustomResourceOptions,
  ) {
    const results = { current: undefined, behind: undefined };
    const options = { ...opts, additionalSecretOutputs: [...POOL_SECRET_NAMES] };
    super("Instances", name, { ...inputs, ...results }, options);
  }
}
