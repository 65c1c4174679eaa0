// All that a host's provider needs in order to work with its cluster.
import * as pulumi from "@pulumi/pulumi";
import { drainSchema } from "../../cluster/drain-options";
import { nodeNameOf } from "../../core/compile/identity";
import type { Inputs } from "../../providers/state";
import { onceKnown } from "../config/compiled-config";
import type { CompiledConfig } from "../config/compiled-config";
import type { Behaviour, FlexNodeArgs } from "./flex-node-args";

interface Host extends Pick<FlexNodeArgs, "nodeName" | "fleet"> {
  readonly compiled: Promise<CompiledConfig>;
  readonly behaviour: pulumi.Output<Behaviour>;
}

export function clusterInput(
  kubeconfig: pulumi.Output<string>,
  { compiled, behaviour, nodeName, fleet }: Host,
): pulumi.Output<Inputs["cluster"]> {
  const nameInSpec = onceKnown(compiled, ({ actual }) => nodeNameOf(actual.spec));
  return pulumi.secret(
    pulumi.all([kubeconfig, behaviour, nodeName ?? nameInSpec]).apply(([text, { drain, agent }, name]) => ({
      kubeconfig: text,
      nodeName: name,
      drain: drain ?? drainSchema.parse({}),
      rejoins: agent?.upgrade === "rejoin",
      fleet,
    })),
  );
}
