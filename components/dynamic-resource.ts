// The resources of our dynamic providers.
import * as pulumi from "@pulumi/pulumi";
import type { HostList } from "../providers/fleet";
import { HOST_SECRETS } from "../providers/host/state";
import type { HostInputs, HostState } from "../providers/host/state";
import { RETIRED_HOST_INPUTS } from "../providers/migrations/host";
import { PROVIDER_EXPORTS, typeOf } from "../providers/names";
import type { ResourceKind } from "../providers/names";
import { POOL_SECRETS } from "../providers/pool/state";
import type { PoolInputs, PoolOutputs } from "../providers/pool/state";
import type { TokenInputs } from "../providers/token";
import type { InputsOf } from "./inputs";
import type { CommonInputs } from "./rollout-inputs";

/** The parent is the component, whose name the resource has too. */
type Options = pulumi.CustomResourceOptions & { readonly parent: pulumi.Resource };
type WithCommon<Inputs> = CommonInputs & InputsOf<Omit<Inputs, "owner" | keyof CommonInputs>>;

/** Pulumi would print the shape of these secrets, for each host. The config and `settings` show what they hold. */
const HIDDEN: readonly string[] = ["node", "policy", "redact"];

/**
 * Pulumi stores a provider as the text of a module that exports `handler`, and a refresh or a delete runs that stored
 * text. So ours only loads the installed package. `pulumi.dynamic.Resource` would serialise the same into 2 KB, which
 * the state holds twice for each resource.
 */
class DynamicResource extends pulumi.CustomResource {
  constructor(kind: ResourceKind, name: string, inputs: pulumi.Inputs, opts: Options) {
    const __provider = `exports.handler = () => require("pulumi-aks-bootstrap/provider")${PROVIDER_EXPORTS[kind]};`;
    // It is a promise, because a dependency on the component would be a cycle.
    const owner = new Promise((resolve) => opts.parent.urn.apply((urn) => resolve(urn.replace(/\p{Cc}/gu, " "))));
    super(typeOf(kind), name, { ...inputs, owner, __provider }, opts);
  }
}

/** The files on one host. */
export class Files extends DynamicResource {
  declare readonly changed: pulumi.Output<HostState["changed"]>;
  declare readonly changedAt: pulumi.Output<HostState["changedAt"]>;
  declare readonly skipped: pulumi.Output<HostState["skipped"]>;
  /** Undefined under a user's mocks. */
  declare readonly knownKeys: pulumi.Output<HostState["knownKeys"] | undefined>;

  constructor(name: string, inputs: WithCommon<HostInputs>, opts: Options) {
    const results = { changed: undefined, changedAt: undefined, skipped: undefined, knownKeys: undefined };
    // Under `--replace`, a delete that came last would undo the new resource's files.
    const own = {
      additionalSecretOutputs: [...HOST_SECRETS],
      deleteBeforeReplace: true,
      hideDiffs: [...HIDDEN, ...RETIRED_HOST_INPUTS],
    };
    super("Files", name, { ...inputs, ...results }, { ...opts, ...own });
  }
}

/** The names of a fleet's hosts. */
export class Hosts extends DynamicResource {
  constructor(name: string, inputs: InputsOf<Omit<HostList, "owner">>, opts: Options) {
    super("Hosts", name, inputs, opts);
  }
}

/** The config on all of a pool's running instances. */
export class Instances extends DynamicResource {
  declare readonly current: pulumi.Output<PoolOutputs["current"]>;
  declare readonly behind: pulumi.Output<PoolOutputs["behind"]>;

  constructor(name: string, inputs: WithCommon<PoolInputs> & { access: pulumi.Input<unknown> }, opts: Options) {
    const results = { current: undefined, behind: undefined };
    const own = { additionalSecretOutputs: [...POOL_SECRETS], hideDiffs: [...HIDDEN, "access"] };
    super("Instances", name, { ...inputs, ...results }, { ...opts, ...own });
  }
}

/** A token's Secret and role bindings. */
export class Token extends DynamicResource {
  declare readonly token: pulumi.Output<string>;
  declare readonly tokenId: pulumi.Output<string>;
  declare readonly expiry: pulumi.Output<string | undefined>;

  constructor(name: string, inputs: InputsOf<TokenInputs>, opts: Options) {
    const results = { token: undefined, tokenId: undefined, expiry: undefined };
    super("Token", name, { ...inputs, ...results }, { ...opts, additionalSecretOutputs: ["kubeconfig", "token"] });
  }
}
