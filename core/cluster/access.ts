// Checks a kubeconfig that will be used to reach a cluster, without loading the client library.
import { z } from "zod";
import { refuse } from "../basics/problems";
import { fieldAt, mapTree } from "../basics/tree";
import { currentContext, kubeconfigDocument } from "./kubeconfig";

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
