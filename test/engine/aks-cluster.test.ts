import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { decodeCustomData } from "../../core";
import {
  ADMIN_CREDENTIAL,
  CLUSTER_PRINCIPAL,
  KUBELET_IDENTITY,
  managedCluster,
  NODE_GROUP,
  OUTBOUND_POOL,
  POOL,
  VNET_GUID,
  withCluster,
} from "../support/azure";
import { read, scratch, TOP } from "../support/files";
import { assertHidden, contract, SUBNET_ID, TOKEN_SECRET } from "../support/specs";
import { Stack } from "../support/stack";

const PROGRAM = `
  const cluster = require("pulumi-aks-bootstrap").getAksCluster({ resourceGroupName: "rg", name: "demo" });
  const config = new NodeConfig("gpu", { distro: "ubuntu", ...given.spec, contract: { ...cluster.contract, bootstrapToken: given.token, ...given.contract } });
  new NodePool("gpu", { config, cluster, ...given.pool });
  exports.cluster = cluster;`;

const OVERLAY_LABELS = {
  "kubernetes.azure.com/azure-cni-overlay": "true",
  "kubernetes.azure.com/cluster": NODE_GROUP,
  "kubernetes.azure.com/ebpf-dataplane": "cilium",
  "kubernetes.azure.com/network-stateless-cni": "true",
  "kubernetes.azure.com/podnetwork-type": "overlay",
};
const SUBNET_LABELS = {
  "kubernetes.azure.com/network-subnet": "nodes",
  "kubernetes.azure.com/nodenetwork-vnetguid": VNET_GUID,
};

const filesOf = (scaleSet) => decodeCustomData(scaleSet.virtualMachineProfile.osProfile.customData);
const controllerConfig = (scaleSet) =>
  JSON.parse(filesOf(scaleSet)["/opt/azure/containers/aks-node-controller-config.json"].content);
const addressesOf = (scaleSet) =>
  scaleSet.virtualMachineProfile.networkProfile.networkInterfaceConfigurations[0].ipConfigurations;

async function stackWith(given, cluster?) {
  const stack = await Stack.create(PROGRAM, { token: contract.bootstrapToken, pool: POOL, ...given });
  stack.editAzure((azure) => withCluster(azure, cluster));
  return stack;
}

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
    await stack.preview();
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

  it("with the custom provisioner, in a group of its own, can be found by AKS and names the role for that", async () => {
    const stack = await stackWith({ pool: { ...POOL, autoscaling: { clusterName: "demo", min: 0, max: 9 } } });
    const preview = await stack.preview();
    assert.match(
      preview,
      new RegExp(
        `az role assignment create --assignee ${CLUSTER_PRINCIPAL} --role "Contributor" --scope \\S+/resourceGroups/rg$`,
        "m",
      ),
    );
    assert.match(preview, /apiServer *: "https:\/\/demo.hcp.westus2.azmk8s.io"/);
    assert.doesNotMatch(preview, /providerID/);
    await stack.up();
    const { content } = filesOf(stack.azure.scaleSets.gpu)["/etc/default/kubelet"];
    assert.match(content, / --cloud-provider=external --cluster-dns=172.16.0.10 /);
    assert.deepEqual(
      Object.fromEntries(
        /LABELS=(.*)/
          .exec(content)![1]
          .split(",")
          .map((pair) => pair.split("=")),
      ),
      {
        ...OVERLAY_LABELS,
        ...SUBNET_LABELS,
        "kubernetes.azure.com/resource-group": "rg",
      },
    );
    const { cluster } = await stack.outputs();
    assert.deepEqual(
      [
        cluster.kubeconfig,
        cluster.nodeResourceGroup,
        cluster.outboundPoolId,
        cluster.kubeletIdentity,
        cluster.contract.labels,
      ],
      ["[secret]", NODE_GROUP, OUTBOUND_POOL, KUBELET_IDENTITY, OVERLAY_LABELS],
    );
    await stack.exported();
    assertHidden(stack.transcript, ADMIN_CREDENTIAL);
  });

  it("gives each pod an address where pods share the nodes' subnet", async () => {
    const cluster = managedCluster({
      networkPluginMode: undefined,
      networkDataplane: "azure",
      networkPolicy: "calico",
    });
    const stack = await stackWith(
      { spec: { provisioner: { kind: "aks" } }, contract: { kubeletFlags: { "max-pods": 30 } } },
      cluster,
    );
    await stack.up();
    const scaleSet = stack.azure.scaleSets.gpu;
    const { network_config: network } = controllerConfig(scaleSet);
    assert.deepEqual(
      [addressesOf(scaleSet).length, network.network_plugin, network.network_policy],
      [31, "NETWORK_PLUGIN_AZURE", "NETWORK_POLICY_CALICO"],
    );
    assert.match(network.vnet_cni_plugins_url, /azure-vnet-cni-linux-amd64/);
    await stack
      .set({ contract: { kubeletFlags: { "max-pods": 300 } } })
      .fails(/max-pods: must be below 256/, "preview");
  });

  it("previews when the cluster is made in the same run", async () => {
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
  });
});
