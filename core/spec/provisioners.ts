import { z } from "zod";
import { refuse } from "../basics/problems";
import { certificates, extraConfig, fields, guid, matching, nonEmpty, plainName, text, url } from "./fields";
import type { Named } from "./fields";
import { withRole } from "./roles";

const custom = fields({
  /** For an image that has kubelet and a container runtime. We write kubelet's files and start it. */
  kind: z.literal("custom"),
  /**
   * Whether to enable and start kubelet. False leaves that to the image.
   * @default true
   */
  startKubelet: z.boolean().default(true),
  /**
   * Whether to write `kubelet.service` and its drop-in. False leaves the unit to the image.
   * @default true
   */
  kubeletUnit: z.boolean().default(true),
  /**
   * Where the image keeps kubelet.
   * @default the first found in /opt/bin, /usr/local/bin and /usr/bin
   */
  kubeletPath: matching(/^(\/[\w.+-]+)+$/, "must be an absolute path of letters, digits, _, ., + and -").optional(),
});

const proxy = fields({
  /**
   * The proxy for HTTP.
   * @default none
   */
  httpProxy: url("http", "https").optional(),
  /**
   * The proxy for HTTPS. A hotfix's download uses it too.
   * @default none
   */
  httpsProxy: url("http", "https").optional(),
  /**
   * Hosts, domains and address ranges that are reached directly.
   * @default none
   */
  noProxy: z.array(matching(/^[\w.:/*-]+$/, "must be one host, domain or address range")).default([]),
  /**
   * The CA of a proxy that intercepts TLS, as PEM or base64.
   * @default none
   */
  trustedCa: certificates.optional(),
});

const gpu = fields({
  /**
   * Whether provisioning installs the NVIDIA driver. False leaves all of the GPU to you, as NVIDIA's operator wants.
   * @default true
   */
  installDriver: z.boolean().default(true),
  /**
   * Whether provisioning runs the NVIDIA device plugin and its metrics exporter, on `ubuntu` and `azurelinux`.
   * @default false
   */
  devicePlugin: z.boolean().default(false),
  /**
   * The multi-instance GPU profile, such as `MIG1g`.
   * @default the whole GPU
   */
  instanceProfile: text((value) =>
    /^MIG[1-7]g$/i.test(value) ? `MIG${value.slice(3).toLowerCase()}` : refuse("must be a profile such as MIG1g"),
  ).optional(),
});

const resourceGroup = matching(/^[\p{L}\p{N}_.()-]{1,90}$/u, "must be a resource group's name");

const aks = fields({
  /**
   * For a stock AKS image, whose aks-node-controller provisions the node. It needs an API server on port 443, and
   * refuses `distro: other`.
   */
  kind: z.literal("aks"),
  /**
   * The subscription of the nodes.
   * @default a `NodePool` takes it from its subnet
   */
  subscriptionId: guid.optional(),
  /**
   * The resource group of the nodes.
   * @default a `NodePool`'s own
   */
  resourceGroup: resourceGroup.optional(),
  /**
   * The Azure region, such as `westus2`.
   * @default a `NodePool`'s own
   */
  location: plainName.optional(),
  /**
   * The VM size, such as `Standard_D4s_v5`.
   * @default a `NodePool`'s own
   */
  vmSize: plainName.optional(),
  /**
   * The virtual network's name.
   * @default a `NodePool` takes it from its subnet
   */
  vnetName: plainName.optional(),
  /**
   * The virtual network's resource group.
   * @default a `NodePool` takes it from its subnet; else that of the nodes
   */
  vnetResourceGroup: resourceGroup.optional(),
  /**
   * The subnet's name.
   * @default a `NodePool` takes it from its subnet
   */
  subnetName: plainName.optional(),
  /**
   * The route table's name, for the node's `azure.json`.
   * @default none
   */
  routeTable: plainName.optional(),
  /**
   * The network security group's name, for the node's `azure.json`.
   * @default none
   */
  securityGroup: plainName.optional(),
  /**
   * The Microsoft Entra tenant.
   * @default that of the `NodePool`'s `cluster`; else none
   */
  tenantId: guid.optional(),
  /**
   * The client id of the user-assigned identity that kubelet pulls images with.
   * @default the kubelet identity of the `NodePool`'s `cluster`; else the system-assigned identity
   */
  identityClientId: guid.optional(),
  /**
   * The image's admin account.
   * @default a `NodePool`'s own; else azureuser
   */
  adminUsername: plainName.optional(),
  /**
   * The network plugin that provisioning sets up, which must match the cluster's. `none` leaves it to a DaemonSet.
   * @default what the `NodePool`'s `cluster` needs; else "none"
   */
  networkPlugin: z.enum(["none", "azure", "kubenet"]).default("none"),
  /**
   * The Azure CNI release, for `networkPlugin: azure`.
   * @default one that stock images cache
   */
  vnetCniPluginsUrl: url("https").optional(),
  /**
   * The node's HTTP proxy.
   * @default none
   */
  proxy: proxy.optional(),
  /**
   * More CAs for the node to trust, as PEM or base64.
   * @default none
   */
  customCaCerts: z.array(certificates).default([]),
  /**
   * Set, if only to `{}`, on a size with an NVIDIA GPU.
   * @default no GPU
   */
  gpu: gpu.optional(),
  /**
   * Any other controller field, in snake_case, that no field of the spec sets. Maps merge with our defaults; other
   * values replace them. The controller drops unknown fields in silence, so we warn of them in the first two levels.
   * @default none
   */
  extraConfig: extraConfig.default({}),
});

const flex = fields({
  /**
   * For any Linux host, where the flex agent runs the worker. It refuses `osguard`, `acl` and `flatcar`, whose `/usr`
   * is read-only. Give at most one of `managedIdentity`, `servicePrincipal` and `arc`.
   */
  kind: z.literal("flex"),
  /**
   * The AKS cluster's resource id. The agent takes only ASCII letters, digits, `_`, `.` and `-` in its resource group.
   */
  clusterResourceId: matching(
    /^\/subscriptions\/[\da-f-]{36}\/resourceGroups\/[^/\s]+\/providers\/Microsoft\.ContainerService\/managedClusters\/[\w-]+$/i,
    "must be /subscriptions/ID/resourceGroups/GROUP/providers/Microsoft.ContainerService/managedClusters/NAME",
  ),
  /**
   * The cluster's Azure region.
   * @default none
   */
  location: plainName.optional(),
  /**
   * The Microsoft Entra tenant, which `arc` and `servicePrincipal` need.
   * @default none
   */
  tenantId: guid.optional(),
  /**
   * The agent pool that the machine registers in.
   * @default the agent's own, aksflexnodes
   */
  agentPoolName: plainName.optional(),
  /**
   * Join by the VM's managed identity.
   * @default not used
   */
  managedIdentity: fields({
    /**
     * The client id of a user-assigned identity.
     * @default the system-assigned identity
     */
    clientId: guid.optional(),
  }).optional(),
  /**
   * Join by a service principal.
   * @default not used
   */
  servicePrincipal: fields({
    /** The application's client id. */
    clientId: guid,
    /** The application's secret. Always treated as a secret. */
    clientSecret: withRole("secret", nonEmpty),
  }).optional(),
  /**
   * Register the host as an Arc-enabled server. kubelet still needs the bootstrap token.
   * @default not used
   */
  arc: fields({
    /** The Arc machine's name. */
    machineName: plainName,
    /** The Arc machine's resource group. */
    resourceGroup,
    /** The Arc machine's region. */
    location: plainName,
  }).optional(),
  /**
   * Any other field of the agent's config that no field of the spec sets. It is not checked. Maps merge with ours.
   * @default none
   */
  extraConfig: extraConfig.default({}),
});

const schema = z.discriminatedUnion("kind", [custom, aks, flex], "needs kind: custom, aks or flex");

export interface ProvisionerSchema extends Named<typeof schema> {}
export const provisionerSchema: ProvisionerSchema = schema;

export type CustomProvisioner = z.output<typeof custom>;
export type AksProvisioner = z.output<typeof aks>;
export type FlexProvisioner = z.output<typeof flex>;

export const DEFAULT_PROVISIONER: CustomProvisioner = custom.parse({ kind: "custom" });
