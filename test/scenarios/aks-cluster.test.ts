import assert from "node:assert/strict";
import { loadSpec } from "../../core";
import { addressesOf, controllerConfig, filesOf, OVERLAY_LABELS, SUBNET_LABELS } from "../support/aks-pool";
import {
  ADMIN_CREDENTIAL,
  CLUSTER_PRINCIPAL,
  KUBELET_IDENTITY,
  managedCluster,
  NODE_GROUP,
  OUTBOUND_POOL,
  POOL,
  withCluster,
} from "../support/azure";
import { assertHidden, contract, sample, saved } from "../support/specs";
import { DirectStack } from "../support/direct-stack";

const PROGRAM = `
  const cluster = getAksCluster({ resourceGroupName: "rg", name: "demo" });
  const config = new NodeConfig("gpu", { distro: "ubuntu", ...given.spec, contract: { ...cluster.contract, bootstrapToken: given.token, ...given.contract } });
  new NodePool("gpu", { config, cluster, ...given.pool });
  exports.cluster = cluster;`;

async function stackWith(given, cluster?) {
  const stack = await DirectStack.create(PROGRAM, { token: contract.bootstrapToken, pool: POOL, ...given });
  stack.editAzure((azure) => withCluster(azure, cluster));
  return stack;
}

describe("a pool in an AKS cluster", () => {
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
      [cluster.nodeResourceGroup, cluster.outboundPoolId, cluster.kubeletIdentity, cluster.contract.labels],
      [NODE_GROUP, OUTBOUND_POOL, KUBELET_IDENTITY, OVERLAY_LABELS],
    );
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

  it("takes the cluster's network plugin for a loaded spec, as it does through extends", async () => {
    const file = saved({ ...sample, provisioner: { kind: "aks" } });
    const configFor = async (spec) => {
      const stack = await DirectStack.create(PROGRAM.replace("...cluster.contract", "...given.spec.contract"), {
        token: contract.bootstrapToken,
        pool: POOL,
        spec,
      });
      stack.editAzure((azure) =>
        withCluster(
          azure,
          managedCluster({ networkPluginMode: undefined, networkDataplane: "azure", networkPolicy: "azure" }),
        ),
      );
      await stack.up();
      return controllerConfig(stack.azure.scaleSets.gpu);
    };
    const loaded = await configFor(loadSpec(file));
    assert.equal(loaded.network_config.network_plugin, "NETWORK_PLUGIN_AZURE");
    assert.deepEqual(loaded, await configFor({ extends: [file] }));
  });
});
