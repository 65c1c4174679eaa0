import * as pulumi from "@pulumi/pulumi";
import { POOL_SECRET_NAMES } from "../../providers/pool/state";
import type { PoolInputs, PoolOutputs } from "../../providers/pool/state";
import type { ThisRun } from "../../providers/this-run";
import type { InputsOf } from "../inputs";

/**
 * This object's text is stored in state, so it only forwards to the installed package, and must never change.
 * It has no `delete`: turning a rollout off, or destroying its pool, sends nothing to an instance.
 */
const provider: pulumi.dynamic.ResourceProvider = {
  check: (olds, news) => require("pulumi-aks-bootstrap/provider").pool.check(olds, news),
  diff: (id, olds, news) => require("pulumi-aks-bootstrap/provider").pool.diff(id, olds, news),
  create: (news) => require("pulumi-aks-bootstrap/provider").pool.create(news),
  read: (id, props) => require("pulumi-aks-bootstrap/provider").pool.read(id, props),
  update: (id, olds, news) => require("pulumi-aks-bootstrap/provider").pool.update(id, olds, news),
};

/** The config on all of a pool's running instances. */
export class Instances extends pulumi.dynamic.Resource {
  declare readonly current: pulumi.Output<PoolOutputs["current"]>;
  declare readonly behind: pulumi.Output<PoolOutputs["behind"]>;

  constructor(
    name: string,
    inputs: InputsOf<PoolInputs> & { thisRun: InputsOf<ThisRun> },
    opts: pulumi.CustomResourceOptions,
  ) {
    const results = { current: undefined, behind: undefined };
    const options = { ...opts, additionalSecretOutputs: [...POOL_SECRET_NAMES] };
    super(provider, name, { ...inputs, ...results }, options, "aks-bootstrap", "Instances");
  }
}
