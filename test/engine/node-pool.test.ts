import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { parse } from "yaml";
import { decodeCustomData, renderCustomData } from "../../core";
import { POOL } from "../support/azure";
import { scratch } from "../support/files";
import { must, run } from "../support/processes";
import { aks, assertHidden, contract, sample, TOKEN_SECRET, withContract } from "../support/specs";
import { Stack } from "../support/stack";

const PROGRAM = `
  const config = new NodeConfig("gpu", given.spec);
  new NodePool("gpu", { config, ...given.pool });
  exports.config = config;`;

const changedLines = (diff: string) =>
  diff
    .split("\n")
    .filter((line) => /^\s*[-+~] /.test(line))
    .map((line) => line.trim().replace(/\s+/g, " "));
const profileOf = (stack: Stack) => stack.azure.scaleSets.gpu.virtualMachineProfile;

describe("a NodePool under the real engine", () => {
  describe("with an unmarked token, which must reach neither the output nor the state", () => {
    const NEW_SECRET = "fedcba9876543210";
    const withNewSecret = withContract({ bootstrapToken: `abcdef.${NEW_SECRET}` });
    let stack: Stack;

    beforeEach(async () => (stack = await Stack.create(PROGRAM, { spec: sample, pool: POOL })));

    afterEach("nothing has leaked", async () => {
      await stack.exported();
      for (const secret of [TOKEN_SECRET, NEW_SECRET]) assertHidden(stack.transcript, secret);
    });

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

    it("shows one changed label as that label, and updates in place", async () => {
      await stack.up();
      const lines = changedLines(
        await stack.set({ spec: withContract({ labels: { ...contract.labels, team: "web" } }) }).preview(),
      );
      for (const line of [
        "+ /etc/aks-bootstrap/bootstrap.yaml | team: web",
        "+ /etc/default/kubelet | KUBELET_NODE_LABELS=example.com/accelerator=a100,team=web",
      ])
        assert.ok(lines.includes(line), lines.join("\n"));
      assert.doesNotMatch(lines.join("\n"), /replace|secrets|settings|kubeconfig/);
      await stack.up();
      assert.deepEqual(stack.azure.calls, ["create", "update"]);
    });

    it("names a new token id, and a new token secret, as the cause of new custom data", async () => {
      await stack.up();
      assert.match(
        await stack.set({ spec: withContract({ bootstrapToken: `zzzzzz.${TOKEN_SECRET}` }) }).preview(),
        /- \S+ \| bootstrapToken: abcdef.\[secret\]\n +\+ \S+ \| bootstrapToken: zzzzzz.\[secret\]/,
      );
      const diff = await stack.set({ spec: withNewSecret }).preview();
      assert.match(diff, /\+ \(secrets\) \| \/etc\/aks-bootstrap\/bootstrap.yaml: \w{8}\n/);
      assert.doesNotMatch(diff, /replace/);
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

  it("previews with unknown values, and masks only what is secret", async () => {
    const stack = await Stack.create(
      `const later = (name, value) => new pulumi.dynamic.Resource({ create: async (outs) => ({ id: "1", outs: { later: outs.value } }) }, name, { value, later: undefined }).later;
      const { contract } = given.spec;
      const config = new NodeConfig("gpu", {
        ...given.spec,
        contract: { ...contract, caCert: later("ca", contract.caCert), bootstrapToken: pulumi.secret(contract.bootstrapToken),
          labels: { team: "ml", project: pulumi.secret("hidden-label-value") } },
        files: [{ path: "/key", content: pulumi.secret("hidden-file-content") }, { path: "/bytes", content: Buffer.from([0, 1]) },
          { path: "/keytab", content: pulumi.secret(Buffer.from("hidden-bytes-\\xff", "latin1")) }, { path: "/empty", content: pulumi.output(Buffer.alloc(0)) }],
      });
      new NodePool("gpu", { config, ...given.pool, autoscaling: { clusterName: "c", min: 0, max: 9 }, userData: { includeToken: true } });
      new NodeConfig("whole", { distro: "ubuntu", contract: later("contract", { ...contract, bootstrapToken: "public.0000000000000000" }) });
      exports.manifest = config.manifest;`,
      { spec: sample, pool: POOL },
    );
    const preview = await stack.preview();
    assert.match(preview, /ca.crt *: "\[unknown\]"/);
    assert.match(preview, /team *: "ml"/);
    await stack.up();
    await stack.assertNoChange();
    const { manifest } = await stack.outputs();
    assert.match(manifest["/etc/default/kubelet"], /LABELS=project=\[secret\],team=ml/);
    assert.deepEqual([manifest["/key"], manifest["/etc/kubernetes/certs/ca.crt"]], ["[secret]", contract.caCert]);
    const files = decodeCustomData(profileOf(stack).osProfile.customData);
    assert.deepEqual([files["/key"].content, files["/bytes"].bytes], ["hidden-file-content", Buffer.from([0, 1])]);
    assert.deepEqual(
      [manifest["/keytab"], files["/keytab"].bytes, files["/empty"].content],
      ["[secret]", Buffer.from("hidden-bytes-\xff", "latin1"), ""],
    );
    assert.equal(parse(atob(profileOf(stack).userData)).bootstrapToken, contract.bootstrapToken);
    await stack.exported();
    for (const secret of [TOKEN_SECRET, "hidden-label-value", "hidden-file-content", "hidden-bytes-"])
      assertHidden(stack.transcript, secret);
  });

  it("refuses a bad spec and oversized custom data in the preview, and warns of an expiry", async () => {
    const stack = await Stack.create(PROGRAM, {
      spec: withContract({ labels: { team: "a b" }, clusterDns: "x" }),
      pool: POOL,
    });
    const output = await stack.fails(
      /NodeConfig "gpu" is invalid:\s+contract.clusterDns: .*\s+contract.labels.team/,
      "preview",
    );
    assert.doesNotMatch(output, /\n +at /);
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
    const stack = await Stack.create(PROGRAM, { spec, pool });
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
