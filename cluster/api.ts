// The Kubernetes API, through a large library that loads on first use: its sign-in, and our deadlines, retries and errors.
import { once } from "node:events";
import type * as k8s from "@kubernetes/client-node" with { "resolution-mode": "import" };
import { z } from "zod";
import { parseJson } from "../core/basics/formats";
import { deadlineIn, retryErrors } from "../core/basics/poll";
import { messageOf } from "../core/basics/problems";
import type { Access } from "../core/cluster/kubeconfig";
import { masker } from "../core/preview/secrets";

export type Node = k8s.V1Node;
export type Pod = k8s.V1Pod;
export type Secret = k8s.V1Secret;

interface Clients {
  readonly core: k8s.CoreV1Api;
  readonly apps: k8s.AppsV1Api;
  readonly coordination: k8s.CoordinationV1Api;
  readonly rbac: k8s.RbacAuthorizationV1Api;
}

type Request<T> = (clients: Clients) => Promise<T>;

/** Our name in an object's `managedFields`. */
export const FIELD_MANAGER: string = "aks-bootstrap";

const REQUEST_SECONDS = 30;
/** Long enough for an API server to restart behind its load balancer. */
const RETRY_SECONDS = 10;
const RETRY_PAUSE_MS = 1000;
const UNAVAILABLE: readonly number[] = [502, 503, 504];
/** Errors that a retry cannot mend, such as an untrusted certificate or a missing plugin. */
const NETWORK_CODES = /^(ECONN|EPIPE|ETIMEDOUT|EHOST|ENET|EAI_AGAIN|ERR_STREAM)/;

const statusSchema = z.object({
  message: z.string(),
  details: z
    .object({ causes: z.array(z.object({ reason: z.string().default(""), message: z.string() })) })
    .catch({ causes: [] }),
});

type Cause = z.output<typeof statusSchema>["details"]["causes"][number];

/** The API server answered with an error. */
class ApiError extends Error {
  constructor(
    message: string,
    readonly status: number,
    readonly causes: readonly Cause[],
  ) {
    super(message);
  }
}

/** The API server did not answer. A retry may succeed. */
export class ApiUnreachableError extends Error {}

export function hasStatus(error: unknown, status: number): error is ApiError {
  return error instanceof ApiError && error.status === status;
}

export function ignoreStatus(status: number): (error: Error) => Promise<never> | undefined {
  return (error) => (hasStatus(error, status) ? undefined : Promise.reject(error));
}

function isNetworkError(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  if (error instanceof ApiUnreachableError || error.name === "AbortError") return true;
  return "code" in error && NETWORK_CODES.test(String(error.code));
}

export class Api {
  private constructor(
    private readonly library: typeof k8s,
    private readonly config: k8s.KubeConfig,
    private readonly access: Access,
  ) {}

  /** Opens no connection yet. The kubeconfig's relative paths start at `folder`. */
  static async open(access: Access, folder: string = "."): Promise<Api> {
    const library = await import("@kubernetes/client-node");
    const config = new library.KubeConfig();
    config.loadFromString(access.minified);
    config.makePathsAbsolute(folder);
    return new Api(library, config, access);
  }

  /**
   * Makes a request, which must be safe to repeat. `what` completes "could not …".
   * @throws ApiError or ApiUnreachableError
   */
  call<T>(what: string, request: Request<T>): Promise<T> {
    const attempt = (): Promise<T> =>
      this.attempt(request).catch((error: unknown) => Promise.reject(this.explain(what, error)));
    const isTransient = (error: Error): boolean => error instanceof ApiUnreachableError;
    return retryErrors(deadlineIn(RETRY_SECONDS), attempt, isTransient, () => RETRY_PAUSE_MS);
  }

  /** As `call`, but an object that does not exist is no error. */
  find<T>(what: string, request: Request<T>): Promise<T | undefined> {
    return this.call(what, request).catch(ignoreStatus(404));
  }

  /** The library has no deadline of its own, for a request or for an exec plugin. Every patch is a merge patch. */
  private async attempt<T>(request: Request<T>): Promise<T> {
    const { library, config } = this;
    const signal = AbortSignal.timeout(REQUEST_SECONDS * 1000);
    const pre = (context: k8s.RequestContext): Promise<k8s.RequestContext> => {
      context.setSignal(signal);
      if (context.getHttpMethod() === library.HttpMethod.PATCH)
        context.setHeaderParam("Content-Type", library.PatchStrategy.MergePatch);
      return Promise.resolve(context);
    };
    const settings = library.createConfiguration({
      baseServer: new library.ServerConfiguration(this.access.server, {}),
      authMethods: { default: config },
      promiseMiddleware: [{ pre, post: (context) => Promise.resolve(context) }],
    });
    const clients = {
      core: new library.CoreV1Api(settings),
      apps: new library.AppsV1Api(settings),
      coordination: new library.CoordinationV1Api(settings),
      rbac: new library.RbacAuthorizationV1Api(settings),
    };
    const expired = once(signal, "abort").then((): never => {
      const plugin = config.getCurrentUser()?.exec
        ? ", or the kubeconfig's exec plugin waits for someone to sign in"
        : "";
      throw new ApiUnreachableError(`the API server did not answer within ${REQUEST_SECONDS} seconds${plugin}`);
    });
    return Promise.race([expired, request(clients)]);
  }

  private explain(what: string, error: unknown): Error {
    const sentence = (reason: string): string => masker(this.access.secrets)(`Could not ${what}: ${reason.trim()}`);
    if (error instanceof this.library.ApiException) {
      // A proxy's error page is no status.
      const status = statusSchema.safeParse(typeof error.body === "string" ? parseJson(error.body) : error.body).data;
      const causes = status?.details.causes ?? [];
      const reason =
        error.code === 401 ? "the API server does not accept the kubeconfig's credentials" : status?.message;
      const message = sentence(reason ?? `the API server answered with status ${error.code}`);
      // A disruption budget answers 429 too, but gives a cause.
      const isBusy = UNAVAILABLE.includes(error.code) || (error.code === 429 && causes.length === 0);
      return isBusy ? new ApiUnreachableError(message) : new ApiError(message, error.code, causes);
    }
    // Its message would quote what the plugin printed, which may be a token.
    if (error instanceof SyntaxError)
      return new Error(sentence("the exec plugin or the server did not answer in JSON"));
    const message = sentence(messageOf(error));
    return isNetworkError(error) ? new ApiUnreachableError(message) : new Error(message);
  }
}
