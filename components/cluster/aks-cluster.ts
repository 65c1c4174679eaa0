import * as pulumi from "@pulumi/pulumi";
import { contractFromKubeconfig } from "../../core/cluster/kubeconfig";
import { formatProblem, refuse } from "../../core/basics/problems";
import { explained } from "../errors";
import { loadContainerService } from "../peers";
import { factsOf } from "./facts";
import type { ClusterFacts, KubeletIdentity } from "./facts";

/** The arguments of `getAksCluster`. */
export interface GetAksClusterArgs {
  /** The resource group that holds the cluster. */
  readonly resourceGroupName: pulumi.Input<string>;
  /** The cluster's name. */
  readonly name: pulumi.Input<string>;
}

/** Every field of a contract except the token. Spread it into a `NodeConfig`'s `contract`. None of it is secret. */
export interface AksClusterContract {
  /** The API server's URL. */
  readonly apiServer: pulumi.Output<string>;
  /** The cluster's CA, as PEM. */
  readonly caCert: pulumi.Output<string>;
  /** The address of the cluster's DNS service. */
  readonly clusterDns: pulumi.Output<string>;
  /** The version that the control plane runs. */
  readonly kubernetesVersion: pulumi.Output<string>;
  /** The labels that bring kube-proxy and the cluster's network plugin to a node. */
  readonly labels: pulumi.Output<Record<string, string>>;
}

/** The facts about an AKS cluster that its nodes need. */
export interface AksCluster {
  /** The cluster's resource id, which the `flex` provisioner needs. */
  readonly id: pulumi.Output<string>;
  /** The cluster's Azure region. */
  readonly location: pulumi.Output<string>;
  /** What a node needs in order to join, except the token. */
  readonly contract: AksClusterContract;
  /** The kubeconfig that `az aks get-credentials` gives. It is a secret. */
  readonly kubeconfig: pulumi.Output<string>;
  /** The resource group in which AKS keeps the cluster's nodes, and looks for them. */
  readonly nodeResourceGroup: pulumi.Output<string>;
  /** The load balancer pool through which nodes reach the internet, if they use one. */
  readonly outboundPoolId: pulumi.Output<string | undefined>;
  /** The identity that nodes pull images with. A cluster with a service principal has none. */
  readonly kubeletIdentity: pulumi.Output<KubeletIdentity | undefined>;
  /** @internal */
  readonly facts: pulumi.Output<ClusterFacts>;
}

/**
 * Looks up an AKS cluster. It needs `@pulumi/azure-native`, and the rights to read the cluster and to
 * list its user credentials.
 */
export function getAksCluster(args: GetAksClusterArgs, opts?: pulumi.InvokeOutputOptions): AksCluster {
  const azure = loadContainerService();
  const label = "The cluster given to getAksCluster";
  const query = { resourceGroupName: args.resourceGroupName, resourceName: args.name };
  const cluster = azure.getManagedClusterOutput(query, opts);
  const facts = cluster.apply((found) => explained(label, () => factsOf(found)));
  const kubeconfig = pulumi.secret(
    azure.listManagedClusterUserCredentialsOutput(query, opts).apply(({ kubeconfigs: [first] }) => {
      const { value } = first ?? explained(label, () => refuse("has no kubeconfig"));
      return Buffer.from(value, "base64").toString();
    }),
  );
  const server = pulumi.unsecret(
    kubeconfig.apply((text) => {
      const { apiServer, caCert } = explained(label, () =>
        contractFromKubeconfig(text, { onWarning: (warning) => void pulumi.log.warn(formatProblem(warning)) }),
      );
      return { apiServer, caCert };
    }),
  );
  return {
    id: cluster.id,
    location: facts.location,
    contract: {
      apiServer: server.apiServer,
      caCert: server.caCert,
      clusterDns: facts.clusterDns,
      kubernetesVersion: facts.kubernetesVersion,
      labels: facts.labels,
    },
    kubeconfig,
    nodeResourceGroup: facts.nodeResourceGroup,
    outboundPoolId: facts.outboundPoolId,
    kubeletIdentity: facts.kubeletIdentity,
    facts,
  };
}
