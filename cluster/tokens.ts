// A series of bootstrap tokens in a cluster: the current one, those in their grace period, and the bindings that they share.
import { tokenBindings, tokenSecret } from "../core/cluster/manifests";
import type { BootstrapManifestsOptions } from "../core/cluster/manifests";
import { hasStatus, ignoreStatus } from "./api";
import type { Api, Secret } from "./api";

const NAMESPACE = "kube-system";
/** This label finds a token even if the update that created it was killed before storing it. */
const SERIES_LABEL = "aks-bootstrap/token-series";

function fieldOf({ data }: Secret, name: string): string | undefined {
  return data?.[name] && Buffer.from(data[name], "base64").toString();
}

function holds(secret: Secret, token: string): boolean {
  return token === [fieldOf(secret, "token-id"), fieldOf(secret, "token-secret")].join(".");
}

function expiryOf(secret: Secret): number {
  return Date.parse(fieldOf(secret, "expiration") ?? "") || Infinity;
}

export class TokenSeries {
  constructor(
    private readonly api: Api,
    private readonly id: string,
  ) {}

  /** Makes the token work, or brings its Secret up to date. */
  async admit(token: string, options: BootstrapManifestsOptions): Promise<void> {
    for (const body of tokenBindings(this.id)) {
      const what = `create the ClusterRoleBinding ${body.metadata.name}`;
      // A create is repeated when its answer is lost.
      await this.api.call(what, ({ rbac }) => rbac.createClusterRoleBinding({ body })).catch(ignoreStatus(409));
    }
    const secret = tokenSecret(token, options);
    const { name, labels } = secret.metadata;
    const body = { ...secret, metadata: { ...secret.metadata, labels: { ...labels, [SERIES_LABEL]: this.id } } };
    const exists = async (): Promise<boolean> => (await this.secrets()).some(({ metadata }) => metadata?.name === name);
    if (await exists()) {
      await this.api.call(`update the Secret ${name}`, ({ core }) =>
        core.replaceNamespacedSecret({ namespace: NAMESPACE, name, body }),
      );
      return;
    }
    await this.api
      .call(`create the Secret ${name}`, ({ core }) => core.createNamespacedSecret({ namespace: NAMESPACE, body }))
      .catch(async (error: unknown) => {
        if (!hasStatus(error, 409) || !(await exists())) throw error;
      });
  }

  /** Has every other token expire by `deadline`, and deletes those that have expired. */
  async retireAllBut(token: string, deadline: Date): Promise<void> {
    for (const secret of await this.secrets()) {
      if (holds(secret, token)) continue;
      const name = secret.metadata?.name ?? "";
      const expiry = expiryOf(secret);
      if (Math.min(expiry, deadline.getTime()) <= Date.now()) await this.deleteSecret(name);
      else if (expiry > deadline.getTime()) {
        const body = { stringData: { expiration: deadline.toISOString() } };
        await this.api.find(`set the expiry of the Secret ${name}`, ({ core }) =>
          core.patchNamespacedSecret({ namespace: NAMESPACE, name, body }),
        );
      }
    }
  }

  /** Whether the token's Secret is there, and has not expired. */
  async admits(token: string): Promise<boolean> {
    return (await this.secrets()).some((secret) => holds(secret, token) && expiryOf(secret) > Date.now());
  }

  /** Whether the Secrets and bindings are still as `admit` and `retireAllBut` left them. */
  async isWhole(token: string, expiry: string | undefined): Promise<boolean> {
    const bindings = tokenBindings(this.id).map(({ metadata: { name } }) =>
      this.api.find(`read the ClusterRoleBinding ${name}`, ({ rbac }) => rbac.readClusterRoleBinding({ name })),
    );
    const [secrets, ...found] = await Promise.all([this.secrets(), ...bindings]);
    return (
      found.every(Boolean) &&
      secrets.some((secret) => holds(secret, token) && fieldOf(secret, "expiration") === expiry) &&
      secrets.every((secret) => holds(secret, token) || expiryOf(secret) < Infinity)
    );
  }

  async delete(): Promise<void> {
    for (const { metadata } of await this.secrets()) await this.deleteSecret(metadata?.name ?? "");
    for (const { name } of tokenBindings(this.id).map(({ metadata }) => metadata))
      await this.api.find(`delete the ClusterRoleBinding ${name}`, ({ rbac }) =>
        rbac.deleteClusterRoleBinding({ name }),
      );
  }

  private async secrets(): Promise<Secret[]> {
    const { items } = await this.api.call("list the bootstrap tokens", ({ core }) =>
      core.listNamespacedSecret({ namespace: NAMESPACE, labelSelector: `${SERIES_LABEL}=${this.id}` }),
    );
    return items;
  }

  private async deleteSecret(name: string): Promise<void> {
    await this.api.find(`delete the Secret ${name}`, ({ core }) =>
      core.deleteNamespacedSecret({ namespace: NAMESPACE, name }),
    );
  }
}
