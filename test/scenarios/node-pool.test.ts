import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { parse } from "yaml";
import { decodeCustomData, renderCustomData } from "../../core";
import { POOL } from "../support/azure";
import { scratch } from "../support/files";
import { must, run } from "../support/processes";
import { aks, sample, withContract } from "../support/specs";
import { DirectStack } from "../support/direct-stack";

const PROGRAM = `
  const config = new NodeConfig("gpu", given.spec);
  new NodePool("gpu", { config, ...given.pool });`;

const profileOf = (stack: DirectStack) => stack.azure.scaleSets.gpu.virtualMachineProfile;

describe("a NodePool", () => {
  describe("from the sample spec", () => {
    const withNewSecret = withContract({ bootstrapToken: "abcdef.fedcba9876543210" });
    let stack: DirectStack;

    beforeEach(async () => (stack = await DirectStack.create(PROGRAM, { spec: sample, pool: POOL })));

    it("is created with sound defaults, and then shows no change", async () => {
      await stack.preview();
      await stack.up();
      const { osProfile, networkProfile, extensionProfile, userData } = profileOf(stack);
      assert.equal(osProfile.customData, renderCustomData(sample));
      assert.deepEqual(
        [osProfile.linuxConfiguration.disablePasswordAuthentication, extensionProfile, userData],
        [true, undefined, undefined],
      );
      assert.doesNotMatch(JSON.stringify(networkProfile), /publicIP/i);
      assert.deepEqual(
        [stack.azure.scaleSets.gpu.upgradePolicy.mode, stack.azure.scaleSets.gpu.sku.capacity],
        ["Manual", 3],
      );
      await stack.assertNoChange();
    });

    it("keeps what an autoscaler did, until the user changes the capacity", async () => {
      await stack.up();
      stack.editAzure((azure) => (azure.scaleSets.gpu.sku.capacity = 17));
      await stack.set({ spec: withNewSecret }).up();
      assert.deepEqual([stack.azure.calls, stack.azure.scaleSets.gpu.sku.capacity], [["create", "update"], 17]);
      await stack.set({ pool: { ...POOL, capacity: 5 } }).up();
      assert.equal(stack.azure.scaleSets.gpu.sku.capacity, 5);
    });

    it("fails rather than guess the capacity", async () => {
      await stack.up();
      stack.editAzure((azure) => (azure.outage = true));
      await stack.set({ spec: withNewSecret }).fails(/TooManyRequests/);
      assert.deepEqual(stack.azure.calls, ["create"]);
    });
  });

  it("refuses a bad spec and oversized custom data in the preview, and warns of an expiry", async () => {
    const stack = await DirectStack.create(PROGRAM, {
      spec: withContract({ labels: { team: "a b" }, clusterDns: "x" }),
      pool: POOL,
    });
    await stack.fails(/NodeConfig "gpu" is invalid:\s+contract.clusterDns: .*\s+contract.labels.team/, "preview");
    await stack
      .set({ spec: { ...sample, files: [{ path: "/big", content: randomBytes(70_000).toString("hex") }] } })
      .fails(/at most 87,380/, "preview");
    assert.match(
      await stack.set({ spec: withContract({ bootstrapTokenExpiry: "2020-01-01" }) }).preview(),
      /warning: .*the token expired/,
    );
    await stack
      .set({ pool: { ...POOL, scaleSet: { sku: { capacity: 1 } } } })
      .fails(/scaleSet.sku.capacity: cannot be set here/, "preview");
  });

  it("sets what real pools need, and fills in and waits for the aks provisioner", async () => {
    const pool = {
      ...POOL,
      location: "westeurope",
      image: { publisher: "p", offer: "o", sku: "s" },
      zones: ["1"],
      spot: true,
      osDisk: { sizeGb: 64, ephemeral: true },
      identity: { systemAssigned: true, userAssignedIds: ["/id"] },
      tags: { owner: "me" },
      autoscaling: { clusterName: "demo", min: 0, max: 9 },
      userData: true,
      scaleSet: {
        zoneBalance: true,
        virtualMachineProfile: {
          osProfile: { computerNamePrefix: "x" },
          extensionProfile: { extensions: [{ name: "mine" }] },
        },
      },
    };
    const spec = {
      ...withContract({ labels: { "example.com/a_b": "1" } }),
      provisioner: { kind: "AKS" },
    };
    const stack = await DirectStack.create(PROGRAM, { spec, pool });
    await stack.up();
    const { tags, identity, zoneBalance } = stack.azure.scaleSets.gpu;
    const { osProfile, storageProfile, priority, userData, extensionProfile } = profileOf(stack);
    assert.deepEqual(tags, {
      "aks-bootstrap-boot": /^config \w{8}, applier \w{8}$/.exec(tags["aks-bootstrap-boot"])![0],
      "aks-bootstrap-capacity": "3",
      "cluster-autoscaler-enabled": "true",
      "cluster-autoscaler-name": "demo",
      "k8s.io_cluster-autoscaler_node-template_label_example.com_a~2b": "1",
      "k8s.io_cluster-autoscaler_node-template_taint_sku": "gpu:NoSchedule",
      min: "0",
      max: "9",
      owner: "me",
    });
    assert.deepEqual(
      [
        identity.type,
        zoneBalance,
        priority,
        osProfile.computerNamePrefix,
        storageProfile.imageReference.version,
        storageProfile.osDisk.diffDiskSettings,
      ],
      ["SystemAssigned, UserAssigned", true, "Spot", "x", "latest", { option: "Local" }],
    );
    assert.deepEqual(
      Object.keys(parse(atob(userData))).filter((key) => /apiServer|token/i.test(key)),
      ["apiServer"],
    );
    const config = JSON.parse(
      decodeCustomData(osProfile.customData)["/opt/azure/containers/aks-node-controller-config.json"].content,
    );
    const { location, resource_group: group, cluster_network_config: network } = config.cluster_config;
    assert.deepEqual(
      [config.vm_size, location, group, network.subnet, config.auth_config.subscription_id],
      [POOL.vmSize, "westeurope", "rg", "nodes", aks.subscriptionId],
    );

    assert.deepEqual(
      extensionProfile.extensions.map(({ name }) => name),
      ["provision-wait", "mine"],
    );
    await stack.set({ spec: { ...spec, files: [] } }).up();
    assert.deepEqual(profileOf(stack).extensionProfile, extensionProfile);

    const waitIn = (tree) => {
      const root = scratch({
        "/opt/azure/containers/aks-node-controller": ['#!/bin/sh\necho "$1"; exit 7\n', 0o755],
        ...tree,
      });
      return [
        "-c",
        extensionProfile.extensions[0].protectedSettings.commandToExecute.replaceAll(/ \/(opt|var)\//g, ` ${root}/$1/`),
      ];
    };
    const complete = { "/opt/azure/containers/provision.complete": "" };
    assert.equal(await must("sh", waitIn(complete)), "");
    for (const tree of [{}, { ...complete, "/var/log/azure/aks/provision.json": "{}" }]) {
      const { code, stdout } = await run("sh", waitIn(tree));
      assert.deepEqual([code, stdout], [7, "provision-wait\n"]);
    }
  });
});
