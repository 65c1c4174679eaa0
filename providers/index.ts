// `pulumi-aks-bootstrap/provider`. Stored state names this module and its exports, so they stay for good.
import { attachToEngine } from "./engine";
import type { Log } from "./engine";
import { fleetProvider } from "./fleet";
import { hostProvider } from "./host";
import { poolProvider } from "./pool";
import { Run } from "./run";
import type { Provider } from "./run";
import { tokenProvider } from "./token";

export type Providers = Readonly<Record<"Files" | "Instances" | "Token", Required<Provider>> & { Hosts: Provider }>;

/** The providers for one run of Pulumi, by the last word of their types. */
export function providersFor(log: Log): Providers {
  const run = new Run(log);
  return {
    Files: hostProvider(run),
    Hosts: fleetProvider(run),
    Instances: poolProvider(run),
    Token: tokenProvider(run),
  };
}

const providers = providersFor(attachToEngine());

export const { Hosts: fleet, Instances: pool, Token: token } = providers;
export const { check, diff, create, update, read } = providers.Files;
const destroy = providers.Files.delete;
export { destroy as delete };
