import { z } from "zod";
import { decodeBase64 } from "../bytes";
import { parse } from "../input/validate";
import { YamlDocument } from "../input/yaml";
import { refuse, under } from "../problems";
import { contractSchema } from "../spec/contract";
import { TOKEN } from "../token";

const kubeconfigSchema = z.object({
  "current-context": z.string().optional(),
  contexts: z
    .array(z.object({ name: z.string(), context: z.object({ cluster: z.string(), user: z.string().optional() }) }))
    .default([]),
  clusters: z.array(z.object({ name: z.string(), cluster: z.record(z.string(), z.unknown()) })),
  users: z
    .array(z.object({ name: z.string(), user: z.object({ token: z.string().optional() }).optional() }))
    .default([]),
});

const clusterSchema = z.object({
  server: contractSchema.shape.apiServer,
  "certificate-authority-data": z
    .string("is required; `kubectl config view --raw --flatten --minify` embeds it")
    .pipe(contractSchema.shape.caCert),
});

/** The part of a contract that a kubeconfig holds. */
export interface KubeconfigContract {
  /** The API server's URL. */
  readonly apiServer: string;
  /** The cluster's CA, as PEM. */
  readonly caCert: string;
  /** Present only when the context's user has a bootstrap token. No other credential is ever taken. */
  readonly bootstrapToken?: string;
}

function readContract(value: unknown): KubeconfigContract {
  const { "current-context": current, contexts, clusters, users } = parse(kubeconfigSchema, value);
  const context = contexts.find(({ name }) => name === current)?.context;
  if (!context && (current || clusters.length !== 1)) {
    refuse("must name one of the contexts; run `kubectl config use-context`", ["current-context"]);
  }
  const index = context ? clusters.findIndex(({ name }) => name === context.cluster) : 0;
  const entry = clusters[index] ?? refuse("lacks the cluster that the current context names", ["clusters"]);
  const cluster = under(["clusters", index, "cluster"], () => parse(clusterSchema, entry.cluster));
  const token = users.find(({ name }) => name === context?.user)?.user?.token ?? "";
  return {
    apiServer: cluster.server,
    caCert: cluster["certificate-authority-data"],
    ...(TOKEN.test(token) ? { bootstrapToken: token } : {}),
  };
}

/**
 * The API server and CA of a kubeconfig's current context. The text may be base64, as Azure returns it.
 * @throws SpecError when it has no such cluster
 */
export function contractFromKubeconfig(text: string): KubeconfigContract {
  return new YamlDocument(decodeBase64(text)?.toString() ?? text, "kubeconfig").interpret(readContract);
}
