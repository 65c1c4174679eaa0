import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { decodeCustomData } from "../../core";
import { addressesOf, controllerConfig, OVERLAY_LABELS, SUBNET_LABELS } from "../support/aks-pool";
import { ADMIN_CREDENTIAL, KUBELET_IDENTITY, NODE_GROUP, OUTBOUND_POOL, POOL, withCluster } from "../support/azure";
import { read, scratch, TOP } from "../support/files";
import { assertHidden, contract, SUBNET_ID, TOKEN_SECRET } from "../support/specs";
import { Stack } from "../support/stack";

const PROGRAM = `
  const cluster = require("pulumi-aks-bootstrap").getAksCluster({ resourceGroupName: "rg", name: "demo" });
  const config = new NodeConfig("gpu", { distro: "ubuntu", ...given.spec, contract: { ...cluster.contract, bootstrapToken: given.token } });
  new NodePool("gpu", { config, cluster, ...given.pool });
  exports.cluster = cluster;`;

async function openExample(name: string, more = {}) {
  const example = Object.fromEntries(
    ["index.ts", "Pulumi.yaml"].map((file) => [file, read(TOP, "examples", name, file)]),
  );
  const folder = scratch({ ...example, "package.json": "{}" });
  fs.symlinkSync(join(TOP, "node_modules"), join(folder, "node_modules"));
  const stack = await Stack.open(folder);
  // The docs' and the examples' types are checked elsewhere, and here that would take most of the time.
  stack.env.PULUMI_NODEJS_TRANSPILE_ONLY = "true";
  stack.editAzure(withCluster);
  const settings = { resourceGroup: "rg", cluster: "demo", subnetId: SUBNET_ID, sshPublicKey: POOL.sshPublicKey };
  const plaintext = Object.entries({ ...settings, ...more }).flatMap((pair) => ["--plaintext", pair.join("=")]);
  await stack.must("config", "set-all", ...plaintext, "--secret", `bootstrapToken=${contract.bootstrapToken}`);
  return stack;
}

describe("a pool in an AKS cluster", () => {
  it("brings the example's three pools up on one base", async () => {
    const stack = await openExample("pools", { image: "/image", companyCa: btoa(contract.caCert) });
    await stack.up();
    const shown = ["web", "search", "gpu"].map((name) => {
      const files = decodeCustomData(stack.azure.scaleSets[name].virtualMachineProfile.osProfile.customData);
      for (const path of [/certs.d\/docker.io/, /share\/ca-certificates/, /prune.timer/])
        assert.match(Object.keys(files).join(), path);
      const { imageMaximumGCAge, maxPods, cpuManagerPolicy } = parse(
        files["/etc/aks-bootstrap/kubelet-config.yaml"].content,
      );
      return [
        imageMaximumGCAge,
        maxPods ?? cpuManagerPolicy,
        /max_map_count = (\d+)/.exec(files["/etc/sysctl.d/zz-aks-bootstrap.conf"].content)![1],
      ];
    });
    assert.deepEqual(shown, [
      ["168h", 60, "262144"],
      ["168h", undefined, "1048576"],
      ["168h", "static", "262144"],
    ]);
  });

  it("comes up from the example as it is written, with no warning", async () => {
    const stack = await openExample("cluster");
    assert.match(await stack.preview(), /apiServer *: "https:\/\/demo.hcp.westus2.azmk8s.io"/);
    await stack.up();
    await stack.must("config", "set", "capacity", "2");
    await stack.up();
    await stack.assertNoChange();

    const scaleSet = stack.azure.scaleSets.workers;
    assert.deepEqual(
      [scaleSet.resourceGroupName, scaleSet.location, scaleSet.sku.capacity, scaleSet.identity.userAssignedIdentities],
      [NODE_GROUP, "westus2", 2, [KUBELET_IDENTITY.resourceId]],
    );
    assert.deepEqual(
      addressesOf(scaleSet).map((address) => address.loadBalancerBackendAddressPools),
      [[{ id: OUTBOUND_POOL }]],
    );
    assert.equal(scaleSet.virtualMachineProfile.storageProfile.osDisk.diskSizeGB, 128);
    const { kubelet_config: kubelet, ...config } = controllerConfig(scaleSet);
    assert.deepEqual(kubelet.kubelet_node_labels, { ...OVERLAY_LABELS, ...SUBNET_LABELS, team: "ml" });
    assert.deepEqual(
      [kubelet.kubelet_flags["--cluster-dns"], config.kubernetes_version, config.api_server_config.api_server_name],
      ["172.16.0.10", "1.34.3", "demo.hcp.westus2.azmk8s.io"],
    );
    assert.deepEqual(
      [config.auth_config.assigned_identity_id, config.network_config.network_plugin],
      [KUBELET_IDENTITY.clientId, "NETWORK_PLUGIN_NONE"],
    );
    await stack.exported();
    // The CLI has warnings of its own, about the stand-in plugin.
    const warnings = stack.transcript.match(/warning: .*/g) ?? [];
    assert.deepEqual(
      warnings.filter((line) => !line.includes("from $PATH")),
      [],
    );
    for (const secret of [TOKEN_SECRET, ADMIN_CREDENTIAL]) assertHidden(stack.transcript, secret);
  });

  it("previews when the cluster is made in the same run, and exports its kubeconfig as a secret", async () => {
    const later = `const name = new pulumi.dynamic.Resource({ create: async () => ({ id: "1", outs: { name: "demo" } }) }, "later", { name: undefined }).name;`;
    const stack = await Stack.create(later + PROGRAM.replace('name: "demo"', "name"), {
      token: contract.bootstrapToken,
      pool: POOL,
      spec: { provisioner: { kind: "aks" } },
    });
    assert.match(await stack.preview(), /VirtualMachineScaleSet: \(create\)/);
    stack.editAzure(withCluster);
    await stack.up();
    assert.equal(
      controllerConfig(stack.azure.scaleSets.gpu).kubelet_config.kubelet_node_labels["kubernetes.azure.com/cluster"],
      NODE_GROUP,
    );
    assert.equal((await stack.outputs()).cluster.kubeconfig, "[secret]");
    await stack.exported();
    assertHidden(stack.transcript, ADMIN_CREDENTIAL);
  });
});
