// A pool of your own nodes for an AKS cluster. The cluster must also hold the token's Secret:
//   pulumi stack output tokenManifests --show-secrets | kubectl apply -f -
import { listManagedClusterUserCredentialsOutput } from "@pulumi/azure-native/containerservice";
import * as pulumi from "@pulumi/pulumi";
import { bootstrapManifests, contractFromKubeconfig, NodeConfig, NodePool } from "pulumi-aks-bootstrap";

const settings = new pulumi.Config();
const resourceGroupName = settings.require("resourceGroup");
const clusterName = settings.require("cluster");
const bootstrapToken = settings.requireSecret("bootstrapToken");

const cluster = listManagedClusterUserCredentialsOutput({ resourceGroupName, resourceName: clusterName }).apply(
  ({ kubeconfigs }) => contractFromKubeconfig(kubeconfigs[0]?.value ?? ""),
);

const config = new NodeConfig("gpu", {
  distro: "ubuntu",
  contract: {
    apiServer: cluster.apiServer,
    caCert: cluster.caCert,
    bootstrapToken,
    clusterDns: "10.0.0.10",
    labels: { team: "ml" },
    taints: ["sku=gpu:NoSchedule"],
  },
});

const pool = new NodePool("gpu", {
  config,
  resourceGroupName,
  subnetId: settings.require("subnetId"),
  vmSize: "Standard_NC24ads_A100_v4",
  image: settings.require("galleryImageId"),
  sshPublicKey: settings.require("sshPublicKey"),
  zones: ["1", "2", "3"],
  autoscaling: { clusterName, min: 0, max: 12 },
});

export const scaleSetId: pulumi.Output<string> = pool.scaleSetId;
export const tokenManifests: pulumi.Output<string> = bootstrapToken.apply((token) =>
  JSON.stringify({ apiVersion: "v1", kind: "List", items: bootstrapManifests(token) }),
);
