import * as pulumi from "@pulumi/pulumi";
import { z } from "zod";
import { parse } from "../../core/input/validate";
import { fields, scalar } from "../../core/spec/fields";
import { TOKEN_STATE_VERSION } from "../../providers/token";
import { Token } from "../dynamic-resource";
import { explained } from "../errors";
import type { Fields } from "../inputs";
import { kubeconfigOf } from "./access";
import type { ClusterAccess } from "./access";

const days = z.number().positive("must be above 0").max(36_500, "must be at most 36500");

const settingsSchema = fields({
  /**
   * Any text. When it changes, a new token is made.
   * @default none
   */
  rotation: scalar.optional(),
  /**
   * The first `pulumi up` after this many days makes a new token. Until then the old one works.
   * @default never
   */
  rotateAfterDays: days.optional(),
  /**
   * Makes each token expire this many days after it was made, whether or not `pulumi up` has replaced it by then.
   * @default never
   */
  expireAfterDays: days.optional(),
  /**
   * How long a token goes on working once a new one has been made.
   * @default 24
   */
  gracePeriodHours: z.number().min(0, "must not be below 0").max(8760, "must be at most 8760").default(24),
  /**
   * Whether flex agents may use the token.
   * @default true
   */
  flexAgent: z.boolean().default(true),
}).refine(({ rotateAfterDays = 0, expireAfterDays = Infinity }) => rotateAfterDays < expireAfterDays, {
  path: ["expireAfterDays"],
  error: "must be more than rotateAfterDays, or the token would expire before it is replaced",
});

/** The arguments of a `BootstrapToken`. */
export type BootstrapTokenArgs = Fields<z.input<typeof settingsSchema>> & {
  /** The cluster that nodes are to join. */
  readonly cluster: ClusterAccess;
};

/** A bootstrap token, with the Secret and the role bindings that let it join nodes. */
export class BootstrapToken extends pulumi.ComponentResource {
  /** The current token, for a contract's `bootstrapToken`. It is a secret. */
  readonly token: pulumi.Output<string>;
  /** Its public half. */
  readonly tokenId: pulumi.Output<string>;
  /** When it expires, if `expireAfterDays` is set, for a contract's `bootstrapTokenExpiry`. */
  readonly expiry: pulumi.Output<string | undefined>;

  constructor(name: string, args: BootstrapTokenArgs, opts: pulumi.ComponentResourceOptions = {}) {
    // The engine orders only resources that do something, so the objects take over the dependencies.
    const { dependsOn, ...own } = opts;
    super("aks-bootstrap:index:BootstrapToken", name, {}, own);
    const label = `BootstrapToken "${name}"`;
    const { cluster, ...given } = args;
    const settings = pulumi.output(given).apply((known) => explained(label, () => parse(settingsSchema, known)));
    const { rotation, rotateAfterDays, expireAfterDays, gracePeriodHours, flexAgent } = settings;
    const inputs = { rotation, rotateAfterDays, expireAfterDays, gracePeriodHours, flexAgent };
    const kubeconfig = kubeconfigOf(label, cluster);
    const objects = new Token(
      name,
      { ...inputs, kubeconfig, stateVersion: TOKEN_STATE_VERSION },
      { parent: this, dependsOn },
    );
    this.token = pulumi.secret(objects.token);
    this.tokenId = objects.tokenId;
    this.expiry = objects.expiry;
    this.registerOutputs();
  }
}
