// All that a host's provider needs in order to work with its cluster.
import * as pulumi from "@pulumi/pulumi";
import { drainSchema } from "../../core/rollout/drain";
import { nodeNameOf } from "../../core/compile/identity";
import type { Inputs } from "../../providers/state";
import { onceKnown } from "../config/compiled-config";
import type { CompiledConfig } from "../config/compiled-config";
import type { HostOptions, FlexNodeArgs } from "./flex-node-args";

interface Host extends Pick<FlexNodeArgs, "nodeName" | "fleet"> {
  readonly compiled: Promise<CompiledConfig>;
  readonly options: pulumi.Output<HostOptions>;
}

export function clusterInput(
  kubeconfig: pulumi.Output<string>,
  { compiled, options, nodeName, fleet }: Host,
): pulumi.Output<Inputs["cluster"]> {
  const nameInSpec = onceKnown(compiled, ({ actual }) => nodeNameOf(actual.spec));
  return pulumi.secret(
    pulumi.all([kubeconfig, options, nodeName ?? nameInSpec]).apply(([text, { drain, agent }, name]) => ({
      kubeconfig: text,
      nodeName: name,
      drain: drain ?? drainSchema.parse({}),
      rejoins: agent?.upgrade === "rejoin",
      fleet,
    })),
  );
}
