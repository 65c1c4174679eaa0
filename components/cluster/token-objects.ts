import type * as pulumi from "@pulumi/pulumi";
import type { TokenInputs } from "../../providers/token";
import { DynamicResource } from "../dynamic-resource";
import type { InputsOf } from "../inputs";

/** A token's Secret and role bindings. */
export class TokenObjects extends DynamicResource {
  declare readonly token: pulumi.Output<string>;
  declare readonly tokenId: pulumi.Output<string>;
  declare readonly expiry: pulumi.Output<string | undefined>;

  constructor(name: string, inputs: InputsOf<TokenInputs>, opts: pulumi.CustomResourceOptions) {
    const results = { token: undefined, tokenId: undefined, expiry: undefined };
    const options = { ...opts, additionalSecretOutputs: ["kubeconfig", "token"] };
    super("Token", name, { ...inputs, ...results }, options);
  }
}
