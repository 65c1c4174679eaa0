import * as pulumi from "@pulumi/pulumi";
import { refuse, under } from "../../core/basics/problems";
import { isRecord } from "../../core/basics/tree";
import { accessOf } from "../../core/cluster/kubeconfig";
import { explained } from "../errors";

/** Access to a Kubernetes cluster: what `getAksCluster` returns, or `{ kubeconfig }` for any other cluster. */
export interface ClusterAccess {
  /** The text of a kubeconfig, whose current context is used. Always treated as a secret. */
  readonly kubeconfig: pulumi.Input<string>;
}

const FORMS = "must be what getAksCluster returns, or { kubeconfig } with the text of a kubeconfig";

/** Checks what it can without a connection, so that a preview finds it. */
export function kubeconfigOf(label: string, cluster: ClusterAccess): pulumi.Output<string> {
  explained(label, () => {
    if (!isRecord(cluster) && !pulumi.Output.isInstance(cluster)) refuse(FORMS, ["cluster"]);
  });
  return pulumi.secret(cluster.kubeconfig).apply((text: unknown) =>
    explained(label, () => {
      if (typeof text !== "string") refuse(FORMS, ["cluster"]);
      under(["cluster", "kubeconfig"], () => accessOf(text));
      return text;
    }),
  );
}
