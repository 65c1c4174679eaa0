// Reads a kubeconfig, for a contract or to reach its cluster, without loading the client library.
import { z } from "zod";
import { decodeBase64 } from "../basics/bytes";
import { warning } from "../basics/notices";
import type { Notice } from "../basics/notices";
import { formatProblem, refuse, under } from "../basics/problems";
import type { FieldPath } from "../basics/problems";
import { TOKEN } from "../basics/secret-text";
import { fieldAt, mapTree } from "../basics/tree";
import { parse } from "../input/validate";
import { YamlDocument } from "../input/yaml";
import type { ScalarRule } from "../input/yaml";
import { certificates } from "../spec/fields";
import { apiServer } from "../spec/contract";

/** Only the entries that the current context names are read, so a fault in another entry does not matter. */
const entries = z.array(z.unknown()).default([]);
const kubeconfigSchema = z.object({
  "current-context": z.string().optional(),
  contexts: entries,
  clusters: z.array(z.unknown()),
  users: entries,
});

const clusterSchema = z.object({
  server: apiServer,
  "certificate-authority-data": z
    .string("is required; `kubectl config view --raw --flatten --minify` embeds it")
    .pipe(certificates),
});

/** Cluster settings in a kubeconfig that a contract has no field for. */
const DROPPED: Readonly<Record<string, string>> = {
  "tls-server-name":
    "is not passed on to nodes, which check the certificate against the server's own name; " +
    "give them an apiServer that the certificate names",
  "proxy-url": "is not passed on to nodes; they must reach the server directly, or through a proxy of their own",
};

/** Every other field is text, even where YAML would make a number of it. */
const SWITCHES: readonly unknown[] = ["insecure-skip-tls-verify", "disable-compression", "provideClusterInfo"];

/** The part of a contract that a kubeconfig holds. */
export interface KubeconfigContract {
  /** The API server's URL. */
  readonly apiServer: string;
  /** The cluster's CA, as PEM. */
  readonly caCert: string;
  /** Present only when the context's user has a bootstrap token. No other credential is ever taken. */
  readonly bootstrapToken?: string;
}

/** Options of `contractFromKubeconfig`. */
export interface KubeconfigOptions {
  /**
   * Called for each setting of the cluster that nodes will not get.
   * @default a warning is printed on standard error
   */
  readonly onWarning?: (warning: Notice) => void;
}

function indexOf(list: readonly unknown[], name: unknown): number {
  return name === undefined ? -1 : list.findIndex((entry) => fieldAt(entry, "name") === name);
}

/** Where the current context's cluster is, and its user. */
function currentContext(value: unknown): { clusterPath: FieldPath; user: unknown } {
  const { "current-context": current, contexts, clusters, users } = parse(kubeconfigSchema, value);
  const context = fieldAt(contexts, indexOf(contexts, current), "context");
  if (!context && (current || clusters.length !== 1)) {
    refuse("must name one of the contexts; run `kubectl config use-context`", ["current-context"]);
  }
  const index = context ? indexOf(clusters, fieldAt(context, "cluster")) : 0;
  if (index < 0) refuse("lacks the cluster that the current context names", ["clusters"]);
  return {
    clusterPath: ["clusters", index, "cluster"],
    user: fieldAt(users, indexOf(users, fieldAt(context, "user")), "user"),
  };
}

/** The text may be base64, as Azure returns it. */
function kubeconfigDocument(text: string, file: string = "kubeconfig"): YamlDocument {
  const asText: ScalarRule = (typed, resolved, path) => {
    if (resolved === null) return undefined;
    return SWITCHES.includes(path.at(-1)) ? resolved : typed;
  };
  return new YamlDocument(decodeBase64(text)?.toString() ?? text, file, asText);
}

function readContract(value: unknown, warn: (warning: Notice) => void): KubeconfigContract {
  const { clusterPath: path, user } = currentContext(value);
  const cluster = under(path, () => parse(clusterSchema, fieldAt(value, ...path)));
  for (const [field, message] of Object.entries(DROPPED)) {
    if (fieldAt(value, ...path, field)) warn(warning("not-passed-on", [...path, field], message));
  }
  const token = fieldAt(user, "token");
  return {
    apiServer: cluster.server,
    caCert: cluster["certificate-authority-data"],
    ...(typeof token === "string" && TOKEN.test(token) ? { bootstrapToken: token } : {}),
  };
}

/**
 * The API server and CA of a kubeconfig's current context. The text may be base64, as Azure returns it.
 * @throws SpecError when it has no such cluster
 */
export function contractFromKubeconfig(text: string, options: KubeconfigOptions = {}): KubeconfigContract {
  const { onWarning = (found: Notice): void => console.warn(`warning: ${formatProblem(found)}`) } = options;
  const document = kubeconfigDocument(text);
  return document.interpret((value) => readContract(value, (found) => onWarning(document.locate(found))));
}

export interface Access {
  readonly server: string;
  /** The kubeconfig with its current context alone, as JSON. */
  readonly minified: string;
  /** What must not show in an error. */
  readonly secrets: readonly string[];
}

/** The fields of a user that are no secret. Any other may be, an exec plugin's arguments too. */
const PUBLIC_FIELDS: readonly unknown[] = ["apiVersion", "command", "name", "interactiveMode", "installHint"];
const MIN_SECRET_LENGTH = 12;

function secretsOf(user: unknown): string[] {
  const secrets: string[] = [];
  mapTree(user, (value, path) => {
    const isWord = path.includes("args") && String(value).length < MIN_SECRET_LENGTH;
    if (typeof value === "string" && !isWord && !PUBLIC_FIELDS.includes(path.at(-1))) secrets.push(value);
    return value;
  });
  return secrets;
}

function readAccess(value: unknown): Access {
  const { clusterPath, user } = currentContext(value);
  const cluster = fieldAt(value, ...clusterPath);
  const server =
    z.url({ protocol: /^https?$/ }).safeParse(fieldAt(cluster, "server")).data ??
    refuse("must be the API server's URL", [...clusterPath, "server"]);
  const minified = {
    clusters: [{ name: "current", cluster }],
    users: [{ name: "current", user }],
    contexts: [{ name: "current", context: { cluster: "current", user: "current" } }],
    "current-context": "current",
  };
  return { server: server.replace(/\/+$/, ""), minified: JSON.stringify(minified), secrets: secretsOf(user) };
}

/**
 * The text may be base64, as Azure returns it.
 * @throws SpecError when it has no current cluster
 */
export function accessOf(kubeconfig: string, file?: string): Access {
  if (/^[~./\\][^\n]*$/.test(kubeconfig.trim())) refuse("must be the text of a kubeconfig, not its path");
  return kubeconfigDocument(kubeconfig, file).interpret(readAccess);
}
