import assert from "node:assert/strict";
import { factsOf } from "../../components/cluster/aks-cluster";
import { membershipOf } from "../../components/pool/membership";
import { parseSubnetId } from "../../components/pool/azure";
import { traitsOf } from "../../components/pool/pool-config";
import { compile } from "../../core/compile/compile";
import { formatProblem } from "../../core/basics/problems";
import { managedCluster, NODE_GROUP, OUTBOUND_POOL } from "../support/azure";
import { aks, flex, refusal, sample, SUBNET_ID, withContract } from "../support/specs";

function join({ cluster = managedCluster(), resourceGroup = NODE_GROUP, subnetId = SUBNET_ID, spec = sample }) {
  const placement = { resourceGroup, subnetId, subnet: parseSubnetId(subnetId)!, vnetGuid: undefined };
  return membershipOf(factsOf(cluster), placement, traitsOf(compile(spec).spec));
}

const OTHER_SUBNET = SUBNET_ID.replace(/nodes$/, "other");
const OTHER_NETWORK = SUBNET_ID.replace("/vnet/", "/other/");
const STOCK = { ...sample, provisioner: aks };
const KUBENET = { networkPlugin: "kubenet", networkPluginMode: undefined, networkDataplane: undefined };

describe("a pool's membership of a cluster", () => {
  for (const { given, warning } of [
    { given: { subnetId: OTHER_SUBNET }, warning: /--role "Network Contributor" --scope \S+subnets\/other/ },
    { given: { subnetId: OTHER_NETWORK }, warning: /outside the cluster's virtual network/ },
    {
      given: { subnetId: OTHER_SUBNET, cluster: managedCluster({ outboundType: "userDefinedRouting" }) },
      warning: /may have no outbound access/,
    },
    { given: { subnetId: OTHER_SUBNET, cluster: managedCluster(KUBENET) }, warning: /needs the cluster's route table/ },
    { given: { cluster: managedCluster(KUBENET) }, warning: /kubenet, which no DaemonSet installs/ },
    {
      given: {
        cluster: managedCluster(
          { networkPluginMode: undefined },
          { agentPoolProfiles: [{ vnetSubnetID: SUBNET_ID, podSubnetID: "/pods" }] },
        ),
      },
      warning: /a pod subnet/,
    },
    {
      given: { cluster: managedCluster({}, { nodeResourceGroupProfile: { restrictionLevel: "ReadOnly" } }) },
      warning: /is locked/,
    },
    {
      given: { cluster: managedCluster({}, { httpProxyConfig: { httpsProxy: "http://p" } }) },
      warning: /uses an HTTP proxy/,
    },
    {
      given: { spec: STOCK, cluster: managedCluster({}, { identityProfile: undefined }) },
      warning: /has no kubelet identity/,
    },
    {
      given: {
        resourceGroup: "rg",
        cluster: managedCluster(
          {},
          { identity: { userAssignedIdentities: { "/id": { principalId: "the-user-assigned" } } } },
        ),
      },
      warning: /--assignee the-user-assigned /,
    },
  ]) {
    it(`warns with ${warning.source.replaceAll("\\", "")}`, () =>
      assert.match(join(given).warnings.map(formatProblem).join("\n"), warning));
  }

  it("joins the outbound pool only where there is one, and only from the cluster's network", () => {
    const managed = managedCluster({}, { agentPoolProfiles: [{}] });
    const inManaged = SUBNET_ID.replace("net-rg", NODE_GROUP.toLowerCase()).replace(/nodes$/, "aks-subnet");
    assert.deepEqual(
      [
        { cluster: managed, subnetId: inManaged },
        { cluster: managed },
        { subnetId: OTHER_NETWORK },
        { cluster: managedCluster({ outboundType: "managedNATGateway" }) },
      ].map((given) => join(given).backendPoolIds),
      [[OUTBOUND_POOL], [], [], []],
    );
    assert.deepEqual(join({ cluster: managed, subnetId: inManaged }).warnings, []);
  });

  it("is refused where AKS would delete the Nodes, unless the config has it leave them alone", () => {
    const unmanaged = withContract({ labels: { "kubernetes.azure.com/managed": "false" } });
    for (const given of [{ resourceGroup: "rg(prod)" }, { subnetId: SUBNET_ID.replace("1111", "2222") }]) {
      assert.match(
        refusal(() => join(given)),
        /would delete their Nodes/,
      );
      assert.doesNotMatch(JSON.stringify(join({ ...given, spec: unmanaged }).layer), /resource-group/);
    }
    assert.match(
      refusal(() => join({ spec: { distro: "ubuntu" } })),
      /needs a config with a contract/,
    );
  });

  it("leaves cloud-provider to a config that names it, and labels to the flex agent", () => {
    assert.deepEqual(
      join({ spec: withContract({ kubeletFlags: { "--cloud-provider": null } }) }).layer.contract.kubeletFlags,
      {},
    );
    assert.deepEqual(join({ spec: { ...sample, provisioner: flex } }).layer.contract, { clusterDns: "172.16.0.10" });
  });

  it("has the image set up the network plugin only where no DaemonSet does", () => {
    const profiles = [
      {},
      KUBENET,
      { networkPluginMode: undefined },
      { networkPluginMode: undefined, networkDataplane: "azure" },
      { networkPlugin: "none" },
    ];
    assert.deepEqual(
      profiles
        .map((profile) => join({ spec: STOCK, cluster: managedCluster(profile) }))
        .map(({ layer, needsPodAddresses }) => [layer.provisioner.networkPlugin, needsPodAddresses]),
      [
        [undefined, false],
        ["kubenet", false],
        [undefined, true],
        ["azure", true],
        [undefined, false],
      ],
    );
  });
});
