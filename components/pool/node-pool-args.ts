import type { Input } from "@pulumi/pulumi";
import type { ClusterAccess } from "../cluster/access";
import type { AksCluster } from "../cluster/aks-cluster";
import type { NodeConfig } from "../config/node-config";
import type { RolloutArgs } from "./rollout";

/* eslint-disable @typescript-eslint/ban-ts-comment -- it must reach the declarations, for users without the optional peer */
/** @ts-ignore */
type AzureScaleSetArgs = import("@pulumi/azure-native/compute").VirtualMachineScaleSetArgs;
/* eslint-enable @typescript-eslint/ban-ts-comment */

/** Any part of azure-native's `VirtualMachineScaleSetArgs`. */
export type ScaleSetOverrides = Partial<AzureScaleSetArgs>;

/** An image from the Azure Marketplace. */
export interface MarketplaceImage {
  /** The publisher, such as `Canonical`. */
  readonly publisher: Input<string>;
  /** The offer, such as `ubuntu-24_04-lts`. */
  readonly offer: Input<string>;
  /** The SKU, such as `server`. */
  readonly sku: Input<string>;
  /**
   * The version.
   * @default "latest"
   */
  readonly version?: Input<string>;
}

/** An image from a gallery, or a managed image. */
export interface GalleryImage {
  /** The image's resource id, or a `/SharedGalleries/…` or `/CommunityGalleries/…` id. */
  readonly id: Input<string>;
}

/** The arguments of a `NodePool`. */
export interface NodePoolArgs {
  /** What each instance is given at its first boot. */
  readonly config: NodeConfig;
  /**
   * The AKS cluster to join, from `getAksCluster`. The instances then get its labels, a providerID, outbound access and
   * kubelet's identity, and AKS can find them. The pool warns of anything that it cannot set up. For any other cluster,
   * `{ kubeconfig }` lets `rollout` drain, wait for and label the Nodes.
   * @default all of that is yours to arrange
   */
  readonly cluster?: AksCluster | ClusterAccess;
  /**
   * Brings a changed config to the running instances too, in place and a few at a time.
   * @default only new and reimaged instances get a change
   */
  readonly rollout?: RolloutArgs;
  /** The resource group to create the scale set in. */
  readonly resourceGroupName: Input<string>;
  /** The resource id of the instances' subnet. */
  readonly subnetId: Input<string>;
  /** The VM size, such as `Standard_D4s_v5`. */
  readonly vmSize: Input<string>;
  /** The image: a gallery image or just its id, or a Marketplace image. */
  readonly image: Input<string | GalleryImage | MarketplaceImage>;
  /** The admin account's public key. Passwords are always off. */
  readonly sshPublicKey: Input<string>;
  /**
   * How many instances to run. It is sent when the scale set is created and when you change it; any
   * other update keeps the size that the scale set has, so an autoscaler's work stands.
   * @default `autoscaling.min`, or else 1
   */
  readonly capacity?: Input<number>;
  /**
   * The scale set's name in Azure. It gets no random suffix, because its size is looked up by name.
   * @default the resource's name
   */
  readonly name?: Input<string>;
  /**
   * The Azure region.
   * @default the cluster's; else the `azure-native:location` setting; without that, the resource group's, which the `aks` provisioner cannot use
   */
  readonly location?: Input<string>;
  /**
   * The admin account.
   * @default "azureuser"
   */
  readonly adminUsername?: Input<string>;
  /**
   * The availability zones to spread over.
   * @default none
   */
  readonly zones?: Input<Input<string>[]>;
  /**
   * Use spot instances, which are deleted when evicted.
   * @default regular instances
   */
  readonly spot?:
    | boolean
    | {
        /**
         * The most to pay, in US dollars an hour.
         * @default -1, the regular price
         */
        readonly maxPrice?: Input<number>;
      };
  /**
   * The operating system's disk.
   * @default a premium SSD
   */
  readonly osDisk?: {
    /**
     * The size.
     * @default 128 for a new pool's managed disk with a stock AKS image; else the image's
     */
    readonly sizeGb?: Input<number>;
    /**
     * The storage account type of a managed disk.
     * @default "Premium_LRS"
     */
    readonly type?: Input<string>;
    /**
     * Whether the disk lives on the VM's own storage.
     * @default false
     */
    readonly ephemeral?: boolean;
  };
  /**
   * Boot with Trusted Launch: a virtual TPM and secure boot.
   * @default on for a new pool of `acl` or `osguard`, and for a stock image that needs it; else as the scale set has it
   */
  readonly trustedLaunch?:
    | boolean
    | {
        /**
         * Whether only a signed kernel and signed drivers may load.
         * @default true
         */
        readonly secureBoot?: boolean;
      };
  /**
   * Makes Azure show an instance as failed when its first boot fails, through a CustomScript extension. The image needs
   * Azure's Linux agent for that. The `aks` provisioner always reports.
   * @default false: Azure shows such an instance as Succeeded
   */
  readonly reportFirstBoot?: boolean;
  /**
   * The instances' managed identities.
   * @default only the kubelet identity of `cluster`
   */
  readonly identity?: {
    /**
     * Whether the scale set gets an identity of its own.
     * @default false
     */
    readonly systemAssigned?: boolean;
    /**
     * The resource ids of user-assigned identities.
     * @default none
     */
    readonly userAssignedIds?: Input<Input<string>[]>;
  };
  /**
   * Whether to turn on accelerated networking.
   * @default false
   */
  readonly acceleratedNetworking?: Input<boolean>;
  /**
   * The load balancer backend pools to join. Those that the cloud provider adds for Services are kept.
   * @default only the outbound pool of `cluster`
   */
  readonly loadBalancerBackendPoolIds?: Input<Input<string>[]>;
  /**
   * Tags for the scale set.
   * @default none
   */
  readonly tags?: Input<Record<string, Input<string>>>;
  /**
   * How a changed model reaches running instances. Without `rollout`, the config reaches them only by a reimage. With `Rolling`, Azure
   * watches kubelet's health. Neither `Rolling` nor `Automatic` drains a node.
   * @default "Manual"
   */
  readonly upgradePolicy?: Input<"Manual" | "Rolling" | "Automatic">;
  /**
   * Tags the scale set for cluster-autoscaler, with the contract's labels and taints so that it can scale from zero.
   * @default no such tags
   */
  readonly autoscaling?: {
    /** The name that cluster-autoscaler's auto-discovery looks for. */
    readonly clusterName: Input<string>;
    /** The fewest instances. */
    readonly min: Input<number>;
    /** The most instances. */
    readonly max: Input<number>;
  };
  /**
   * Also puts `bootstrap.yaml` into user data, which any process on the VM can read. It is refused under Ignition.
   * @default false
   */
  readonly userData?:
    | boolean
    | {
        /**
         * Whether the token goes in too.
         * @default false
         */
        readonly includeToken?: boolean;
      };
  /**
   * Any other scale-set property. Objects merge with ours and lists replace ours, except extensions, which are added.
   * @default none
   */
  readonly scaleSet?: ScaleSetOverrides;
}
