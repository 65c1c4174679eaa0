// Puts the scale set's model together: ours, then the user's overrides, then what must hold whatever those say.
import type { VirtualMachineScaleSetArgs as Model } from "@pulumi/azure-native/compute";
import type { compute as inputs } from "@pulumi/azure-native/types/input";
import * as pulumi from "@pulumi/pulumi";
import type { Notice } from "../../core/basics/notices";
import { formatField, refuse, throwIfAny } from "../../core/basics/problems";
import type { FieldPath } from "../../core/basics/problems";
import { isList, isRecord } from "../../core/basics/tree";
import type { CompiledSpec } from "../../core/compile/compile";
import { contractFile } from "../../core/compile/contract";
import { customDataOf } from "../../core/custom-data/render";
import type { Spec } from "../../core/spec/schema";
import { onceKnown } from "../config/node-config";
import type { CompiledConfig } from "../config/node-config";
import { explained } from "../errors";
import { resolveInputs } from "../inputs";
import { isSameName } from "./azure";
import type { LiveScaleSet } from "./azure";
import { firstBootProfile, healthProfile } from "./extensions";
import { defaultDiskSize, imageReference, securityProfile } from "./image";
import type { Membership } from "./membership";
import { poolsTag, primaryInterface, withClusterPools, withPoolsAddedInAzure } from "./network";
import type { NetworkInterface } from "./network";
import type { NodePoolArgs } from "./node-pool-args";
import type { Traits } from "./pool-config";
import { reviewModel } from "./review";
import { capacityToSend, checkSize, tagsOf } from "./tags";

/** What the model is made from. */
interface Pool {
  readonly name: pulumi.Input<string>;
  readonly label: string;
  readonly args: NodePoolArgs;
  readonly location: pulumi.Input<string> | undefined;
  readonly adminUsername: pulumi.Input<string>;
  readonly compiled: Promise<CompiledConfig>;
  readonly traits: pulumi.Output<Traits>;
  readonly membership: pulumi.Output<Membership> | undefined;
  readonly live: pulumi.Output<LiveScaleSet | undefined>;
}

function capacityOf({ label, args: { capacity, autoscaling }, live }: Pool): pulumi.Output<number> {
  const size = pulumi.output({ capacity, min: autoscaling?.min, max: autoscaling?.max }).apply((known) => {
    explained(label, () => checkSize(known));
    return known;
  });
  return pulumi.all([size, live]).apply(([known, found]) => capacityToSend(known, found));
}

function contractAsUserData({ contract }: Spec, asked: NodePoolArgs["userData"]): string {
  if (!contract) refuse("needs a config with a contract", ["userData"]);
  const bootstrapToken = typeof asked === "object" && asked.includeToken ? contract.bootstrapToken : undefined;
  return contractFile({ ...contract, bootstrapToken }).content.toString("base64");
}

function osDisk(
  { sizeGb, type = "Premium_LRS", ephemeral }: NodePoolArgs["osDisk"] = {},
  defaultSize: pulumi.Input<number | undefined>,
): inputs.VirtualMachineScaleSetOSDiskArgs {
  const createOption = "FromImage";
  // An ephemeral disk must fit on the VM's own storage, whose size we cannot know, so it gets no default.
  if (ephemeral)
    return { createOption, diskSizeGB: sizeGb, caching: "ReadOnly", diffDiskSettings: { option: "Local" } };
  const managedDisk = { storageAccountType: type };
  return { createOption, diskSizeGB: sizeGb ?? defaultSize, caching: "ReadWrite", managedDisk };
}

function identity(
  { systemAssigned, userAssignedIds = [] }: NodePoolArgs["identity"] = {},
  clusterIds: pulumi.Input<string[]>,
): Model["identity"] {
  return pulumi
    .output({ own: userAssignedIds, clusterIds })
    .apply(({ own, clusterIds: more }): inputs.VirtualMachineScaleSetIdentityArgs | undefined => {
      const ids = [...own, ...more.filter((id) => !own.some((other) => isSameName(id, other)))];
      if (ids.length === 0) return systemAssigned ? { type: "SystemAssigned" } : undefined;
      return { type: systemAssigned ? "SystemAssigned, UserAssigned" : "UserAssigned", userAssignedIdentities: ids };
    });
}

function spotProfile(spot: NodePoolArgs["spot"]): inputs.VirtualMachineScaleSetVMProfileArgs {
  if (!spot) return {};
  const maxPrice = (spot === true ? undefined : spot.maxPrice) ?? -1;
  return { priority: "Spot", evictionPolicy: "Delete", billingProfile: { maxPrice } };
}

/** This becomes the node's name. */
function computerNamePrefix(name: string): string {
  const plain = name.toLowerCase().replace(/[^a-z0-9-]/g, "-");
  return plain.slice(0, 57);
}

/** All but the network interfaces and the health extension, which depend on the user's overrides. */
function scaleSetArgs(pool: Pool, interfaces: pulumi.Output<NetworkInterface[]>): Model {
  const { label, args, adminUsername, compiled, traits, live } = pool;
  const secret = (render: (actual: CompiledSpec) => string): pulumi.Output<string> =>
    pulumi.secret(onceKnown(compiled, ({ actual }) => explained(label, () => render(actual))));
  const customData = pulumi.output(adminUsername).apply((admin) => secret((actual) => customDataOf(actual, admin)));
  const machine = pulumi.output({ image: args.image, traits, live });
  const diskSize = machine.apply((known) => defaultDiskSize(known.image, known.traits, known.live));
  const security = machine.apply((known) => securityProfile(args.trustedLaunch, known.image, known.traits, known.live));
  const keyPath = pulumi.interpolate`/home/${adminUsername}/.ssh/authorized_keys`;
  return {
    vmScaleSetName: pool.name,
    resourceGroupName: args.resourceGroupName,
    location: pool.location,
    zones: args.zones,
    tags: tagsOf(label, args, compiled, pulumi.unsecret(interfaces.apply(poolsTag))),
    identity: identity(args.identity, pool.membership?.identityIds ?? []),
    sku: { name: args.vmSize, tier: "Standard", capacity: capacityOf(pool) },
    orchestrationMode: "Uniform",
    upgradePolicy: { mode: args.upgradePolicy ?? "Manual" },
    // Spare instances would join the cluster and then vanish.
    overprovision: false,
    singlePlacementGroup: false,
    virtualMachineProfile: {
      ...spotProfile(args.spot),
      osProfile: {
        computerNamePrefix: pulumi.output(pool.name).apply(computerNamePrefix),
        adminUsername,
        customData: pulumi.secret(customData),
        linuxConfiguration: {
          disablePasswordAuthentication: true,
          ssh: { publicKeys: [{ path: keyPath, keyData: args.sshPublicKey }] },
        },
      },
      storageProfile: {
        imageReference: pulumi.output(args.image).apply(imageReference),
        osDisk: osDisk(args.osDisk, diskSize),
      },
      securityProfile: security,
      extensionProfile: traits.apply((known) => firstBootProfile(known, args.reportFirstBoot)),
      userData: args.userData ? secret(({ spec }) => contractAsUserData(spec, args.userData)) : undefined,
    },
  };
}

/** Overriding these would break the pool's guarantees. */
const OWNED: Readonly<Record<string, string>> = {
  vmScaleSetName: "name",
  resourceGroupName: "resourceGroupName",
  "sku.name": "vmSize",
  "sku.capacity": "capacity",
  "virtualMachineProfile.osProfile.customData": "config",
};

function isPending(value: unknown): boolean {
  return pulumi.Output.isInstance(value) || value instanceof Promise;
}

function merge(ours: unknown, theirs: unknown, path: FieldPath): unknown {
  if (ours === undefined || theirs === undefined) return ours ?? theirs;
  const argument = OWNED[formatField(path)];
  if (argument) refuse(`cannot be set here; use the pool's ${argument}`, ["scaleSet", ...path]);
  if (isPending(ours) || isPending(theirs)) return pulumi.all([ours, theirs]).apply(([a, b]) => merge(a, b, path));
  if (path.at(-1) === "extensions" && isList(ours) && isList(theirs)) return [...ours, ...theirs];
  return isRecord(ours) && isRecord(theirs) ? mergeFields(ours, theirs, path) : theirs;
}

function mergeFields(ours: object, theirs: object, path: FieldPath): Record<string, unknown> {
  const mergeAt = (key: string): unknown => merge(Reflect.get(ours, key), Reflect.get(theirs, key), [...path, key]);
  const merged = Object.keys(theirs).map((key) => [key, mergeAt(key)] as const);
  return { ...ours, ...Object.fromEntries(merged) };
}

/** Lays the user's scale-set properties over ours, through Outputs too. */
function withOverrides<Args extends object>(ours: Args, theirs: Partial<Args> = {}): Args {
  return { ...ours, ...mergeFields(ours, theirs, []) };
}

/** The user's network interfaces, or else ours, added to the cluster's load balancer pools. */
function askedInterfaces({ label, args, traits, membership }: Pool): pulumi.Output<NetworkInterface[]> {
  const { subnetId, acceleratedNetworking, loadBalancerBackendPoolIds: backendPoolIds } = args;
  const options = { subnetId, acceleratedNetworking, backendPoolIds };
  return pulumi
    .output({ options, traits, membership, overrides: args.scaleSet?.virtualMachineProfile })
    .apply((known) => {
      const needsPodAddresses = known.traits.usesAzureCni || known.membership?.needsPodAddresses;
      const podAddresses = needsPodAddresses ? known.traits.maxPods : 0;
      const interfaces = known.overrides?.networkProfile?.networkInterfaceConfigurations ?? [
        explained(label, () => primaryInterface({ ...known.options, podAddresses })),
      ];
      return withClusterPools(interfaces, known.membership?.backendPoolIds ?? []);
    });
}

/** `warnings` fails when Azure would reject the model, so the scale set has to wait for it. */
export function buildModel(pool: Pool): { model: Model; warnings: pulumi.Output<readonly Notice[]> } {
  const { label, args, traits, live } = pool;
  const interfaces = askedInterfaces(pool);
  const merged = explained(label, () => withOverrides(scaleSetArgs(pool, interfaces), args.scaleSet));
  // Value by value, so that one unknown value in a preview does not keep the others from being checked.
  const resolved = resolveInputs(merged);

  const extensionProfile = traits.apply((known) =>
    resolved.then(({ value }) => explained(label, () => healthProfile(value, known))),
  );
  const networkInterfaceConfigurations = pulumi
    .all([interfaces, live])
    .apply(([asked, found]) => withPoolsAddedInAzure(asked, found));
  const warnings = pulumi.all([traits, live]).apply(([known, found]) =>
    resolved.then(({ value }) => {
      const findings = reviewModel(value, found, known);
      explained(label, () => throwIfAny(findings.problems));
      return findings.warnings;
    }),
  );
  const additions = { virtualMachineProfile: { extensionProfile, networkProfile: { networkInterfaceConfigurations } } };
  return { model: withOverrides(merged, additions), warnings };
}
