import * as pulumi from "@pulumi/pulumi";

/** By resource type, where its provider is in the installed package. Stored state names these, so they stay for good. */
const PROVIDERS = {
  Files: 'require("pulumi-aks-bootstrap/provider")',
  Instances: 'require("pulumi-aks-bootstrap/provider").pool',
  Token: 'require("pulumi-aks-bootstrap/provider").token',
} as const;

/**
 * A resource of one of our dynamic providers. Pulumi stores a provider as the text of a module that exports `handler`,
 * and a refresh or a delete runs that stored text. So ours only loads the installed package. `pulumi.dynamic.Resource`
 * would serialise the same into 2 KB, which the state holds twice for each resource.
 */
export class DynamicResource extends pulumi.CustomResource {
  constructor(type: keyof typeof PROVIDERS, name: string, inputs: pulumi.Inputs, opts: pulumi.CustomResourceOptions) {
    const provider = `exports.handler = () => ${PROVIDERS[type]};`;
    super(`pulumi-nodejs:dynamic/aks-bootstrap:${type}`, name, { ...inputs, __provider: provider }, opts);
  }
}
