// A pool of your own nodes, on a stock AKS image, for an AKS cluster that exists. The cluster must also hold the token:
//
//   pulumi config set resourceGroup GROUP
//   pulumi config set cluster NAME
//   pulumi config set subnetId ID                  # the subnet of the cluster's own nodes
//   pulumi config set sshPublicKey "$(cat ~/.ssh/id_ed25519.pub)"
//   pulumi config set --secret bootstrapToken "$(openssl rand -hex 3).$(openssl rand -hex 8)"
//   pulumi up
//   pulumi stack output tokenManifests --show-secrets | kubectl apply -f -
//   pulumi config set capacity 2 && pulumi up
import * as pulumi from "@pulumi/pulumi";
import { bootstrapManifests, getAksCluster, NodeConfig, NodePool } from "pulumi-aks-bootstrap";

const STOCK_IMAGE =
  "/CommunityGalleries/AKSUbuntu-38d80f77-467a-481f-a8d4-09b6d4220bd2/images/2404gen2containerd/versions/latest";

const settings = new pulumi.Config();
const bootstrapToken = settings.requireSecret("bootstrapToken");
const cluster = getAksCluster({
  resourceGroupName: settings.require("resourceGroup"),
  name: settings.require("cluster"),
});

const config = new NodeConfig("workers", {
  distro: "ubuntu",
  // The pool puts the cluster's labels back beneath these.
  contract: { ...cluster.contract, bootstrapToken, labels: { team: "ml" } },
  provisioner: { kind: "aks" },
});

const pool = new NodePool("workers", {
  config,
  cluster,
  // AKS finds the instances here with no further role.
  resourceGroupName: cluster.nodeResourceGroup,
  subnetId: settings.require("subnetId"),
  vmSize: "Standard_D4s_v5",
  image: settings.get("image") ?? STOCK_IMAGE,
  sshPublicKey: settings.require("sshPublicKey"),
  // Provisioning fails while the cluster does not know the token, so the pool starts empty.
  capacity: settings.getNumber("capacity") ?? 0,
});

export const scaleSetId: pulumi.Output<string> = pool.scaleSetId;
export const tokenManifests: pulumi.Output<string> = bootstrapToken.apply((token) =>
  JSON.stringify({ apiVersion: "v1", kind: "List", items: bootstrapManifests(token, { flexAgent: false }) }),
);
