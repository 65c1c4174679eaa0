// An AKS cluster as Azure describes it, and a pool to go with it.
import { stringify } from "yaml";
import { aks, contract, SUBNET_ID } from "./specs";

const SUBSCRIPTION = `/subscriptions/${aks.subscriptionId}`;
export const NODE_GROUP = "MC_rg_demo_westus2";
export const VNET_ID = SUBNET_ID.replace(/\/subnets\/.*/, "");
export const VNET_GUID = "99999999-8888-7777-6666-555555555555";
export const ADMIN_CREDENTIAL = "the-admins-own-credential";
export const CLUSTER_PRINCIPAL = "cccccccc-0000-0000-0000-000000000000";

export const backendPool = (balancer: string, pool: string) =>
  `${SUBSCRIPTION}/resourceGroups/${NODE_GROUP}/providers/Microsoft.Network/loadBalancers/${balancer}/backendAddressPools/${pool}`;
export const OUTBOUND_POOL = backendPool("kubernetes", "aksOutboundBackendPool");

export const KUBELET_IDENTITY = {
  resourceId: `${SUBSCRIPTION}/resourcegroups/${NODE_GROUP}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/demo-agentpool`,
  clientId: "aaaaaaaa-0000-0000-0000-000000000000",
  objectId: "bbbbbbbb-0000-0000-0000-000000000000",
};

export const POOL = {
  resourceGroupName: "rg",
  subnetId: SUBNET_ID,
  vmSize: "Standard_D4s_v5",
  capacity: 3,
  image: "/galleries/g/images/i",
  sshPublicKey: "ssh-ed25519 AAAA",
};

export const STOCK_IMAGES = "/CommunityGalleries/AKSUbuntu-38d80f77-467a-481f-a8d4-09b6d4220bd2/images";

/** By default it has an overlay network with Cilium, and a load balancer as its way out. */
export function managedCluster(networkProfile = {}, rest = {}) {
  return {
    id: `${SUBSCRIPTION}/resourcegroups/rg/providers/Microsoft.ContainerService/managedClusters/demo`,
    location: "westus2",
    kubernetesVersion: "1.34",
    currentKubernetesVersion: "1.34.3",
    nodeResourceGroup: NODE_GROUP,
    identity: { type: "SystemAssigned", principalId: CLUSTER_PRINCIPAL, tenantId: aks.subscriptionId },
    identityProfile: { kubeletidentity: KUBELET_IDENTITY },
    agentPoolProfiles: [{ name: "system", vnetSubnetID: SUBNET_ID }],
    networkProfile: {
      networkPlugin: "azure",
      networkPluginMode: "overlay",
      networkDataplane: "cilium",
      networkPolicy: "cilium",
      dnsServiceIP: "172.16.0.10",
      outboundType: "loadBalancer",
      loadBalancerSku: "standard",
      ...networkProfile,
    },
    ...rest,
  };
}

/** What the Azure stand-in must hold for `getAksCluster` to find the cluster `demo`. */
export function withCluster(azure, cluster = managedCluster()) {
  const kubeconfig = stringify({
    clusters: [
      {
        name: "demo",
        cluster: {
          server: "https://demo.hcp.westus2.azmk8s.io:443",
          "certificate-authority-data": btoa(contract.caCert),
        },
      },
    ],
    users: [{ name: "user", user: { token: ADMIN_CREDENTIAL } }],
    contexts: [{ name: "demo", context: { cluster: "demo", user: "user" } }],
    "current-context": "demo",
  });
  return Object.assign(azure, {
    clusters: { demo: cluster },
    kubeconfigs: { demo: kubeconfig },
    networks: { vnet: { resourceGuid: VNET_GUID } },
    backendPools: { [OUTBOUND_POOL]: VNET_ID },
  });
}
