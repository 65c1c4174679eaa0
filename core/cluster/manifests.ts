// Bootstrap tokens, and the objects that let one join nodes.
import { randomInt } from "node:crypto";
import { z } from "zod";
import { parse } from "../input/validate";
import { bootstrapToken, timestamp } from "../spec/contract";

export function newToken(): string {
  const randomText = (length: number): string => Array.from({ length }, () => randomInt(36).toString(36)).join("");
  return `${randomText(6)}.${randomText(16)}`;
}

/** A Kubernetes object, ready for `JSON.stringify` or a Kubernetes provider. */
export interface KubernetesObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string;
    readonly labels?: Readonly<Record<string, string>>;
  };
  readonly [field: string]: unknown;
}

/** Options of `bootstrapManifests`. */
export interface BootstrapManifestsOptions {
  /**
   * When the API server stops accepting the token, as an ISO date or time.
   * @default never
   */
  readonly expiry?: string;
  /**
   * Whether flex agents may use the token. False leaves out their group, and so whatever is bound to it.
   * @default true
   */
  readonly flexAgent?: boolean;
}

const GROUP = "system:bootstrappers:aks-bootstrap";
/** The agent's daemon asks for a certificate of its own, which is denied to a token without this group. */
const FLEX_GROUP = "system:bootstrappers:aks-flex-node";
/** AKS's approver looks for this on the token's Secret. */
const AKS_LABEL = { "kubernetes.azure.com/managedby": "aks" };
const RBAC = "rbac.authorization.k8s.io";
const CSR_ROLE = "system:certificates.k8s.io:certificatesigningrequests";

const argumentsSchema = z.object({
  token: bootstrapToken,
  expiry: timestamp.optional(),
  flexAgent: z.boolean().default(true),
});

interface Binding extends KubernetesObject {
  readonly roleRef: { readonly apiGroup: string; readonly kind: string; readonly name: string };
}

function binding(name: string, role: string, group: string): Binding {
  return {
    apiVersion: `${RBAC}/v1`,
    kind: "ClusterRoleBinding",
    metadata: { name },
    roleRef: { apiGroup: RBAC, kind: "ClusterRole", name: role },
    subjects: [{ apiGroup: RBAC, kind: "Group", name: group }],
  };
}

export function tokenSecret(token: string, { expiry, flexAgent = true }: BootstrapManifestsOptions): KubernetesObject {
  const [id = "", secret] = token.split(".");
  return {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: `bootstrap-token-${id}`, namespace: "kube-system", labels: { ...AKS_LABEL } },
    type: "bootstrap.kubernetes.io/token",
    stringData: {
      "token-id": id,
      "token-secret": secret,
      "usage-bootstrap-authentication": "true",
      "auth-extra-groups": flexAgent ? `${GROUP},${FLEX_GROUP}` : GROUP,
      ...(expiry ? { expiration: expiry } : {}),
    },
  };
}

export function tokenBindings(id: string): Binding[] {
  return [
    binding(`aks-bootstrap-${id}-request`, "system:node-bootstrapper", GROUP),
    binding(`aks-bootstrap-${id}-approve`, `${CSR_ROLE}:nodeclient`, GROUP),
    binding(`aks-bootstrap-${id}-renew`, `${CSR_ROLE}:selfnodeclient`, "system:nodes"),
  ];
}

/**
 * The Secret and the role bindings that let a token join nodes, and let nodes renew their certificates.
 * All are named by the token's id, so two tokens can overlap during a rotation. The Secret holds the token.
 */
export function bootstrapManifests(token: string, options: BootstrapManifestsOptions = {}): KubernetesObject[] {
  const valid = parse(argumentsSchema, { token, ...options });
  return [tokenSecret(valid.token, valid), ...tokenBindings(valid.token.slice(0, 6))];
}
