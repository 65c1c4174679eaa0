import * as pulumi from "@pulumi/pulumi";
import type { TokenInputs } from "../../providers/token";

/** This object's text is stored in state, so it only forwards to the installed package, and must never change. */
const provider: pulumi.dynamic.ResourceProvider = {
  diff: (id, olds, news) => require("pulumi-aks-bootstrap/provider").token.diff(id, olds, news),
  create: (news) => require("pulumi-aks-bootstrap/provider").token.create(news),
  read: (id, props) => require("pulumi-aks-bootstrap/provider").token.read(id, props),
  update: (id, olds, news) => require("pulumi-aks-bootstrap/provider").token.update(id, olds, news),
  delete: (id, props) => require("pulumi-aks-bootstrap/provider").token.delete(id, props),
};

/** A token's Secret and role bindings. */
export class TokenObjects extends pulumi.dynamic.Resource {
  declare readonly token: pulumi.Output<string>;
  declare readonly tokenId: pulumi.Output<string>;
  declare readonly expiry: pulumi.Output<string | undefined>;

  constructor(
    name: string,
    inputs: { [Key in keyof TokenInputs]: pulumi.Input<TokenInputs[Key]> },
    opts: pulumi.CustomResourceOptions,
  ) {
    const results = { token: undefined, tokenId: undefined, expiry: undefined };
    const options = { ...opts, additionalSecretOutputs: ["kubeconfig", "token"] };
    super(provider, name, { ...inputs, ...results }, options, "aks-bootstrap", "Token");
  }
}
