// What a preview says of `cluster`. It opens no connection, so no cluster is needed.
import assert from "node:assert/strict";
import { assertHidden, contract, flex } from "../support/specs";
import { Stack } from "../support/stack";

// An error must not take longer for the many Outputs that wait for it.
const PROGRAM = `
  const config = new NodeConfig("c", { distro: "ubuntu", ...given.spec });
  new FlexNode("n", { config, connection: { host: "127.0.0.1", port: 1, password: "unused" }, ...given.args });
  if (given.token) new BootstrapToken("t", given.token);
  let manifest = config.manifest;
  for (let step = 0; step < 20; step++) manifest = manifest.apply((files) => files);`;

const SECRET = "the-users-credential";
const kubeconfig = `clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}]\nusers: [{name: u, user: {token: ${SECRET}}}]\n`;
const cluster = { kubeconfig };
const agent = { version: "v0.1.4", sha256: "0".repeat(64), upgrade: "rejoin" };

describe("the arguments for a cluster", () => {
  let stack;
  before(async () => (stack = await Stack.create(PROGRAM)));
  const given = (changes) => stack.set({ spec: {}, args: {}, token: undefined, ...changes });

  it("show in a preview, but for the kubeconfig, and add kubelet's restart", async () => {
    const args = { cluster, drain: { force: true }, confirmTimeoutSeconds: 90 };
    const diff = await given({
      spec: { contract, provisioner: { kind: "custom" } },
      args,
      token: { cluster },
    }).preview();
    for (const line of [/drain.force *: "true"/, /confirmTimeoutSeconds *: 90/, /impact: .*restarts kubelet.service/])
      assert.match(diff, line);
    assertHidden(diff, SECRET);
  });

  for (const [changes, message] of [
    [{ args: { cluster: kubeconfig } }, /cluster: must be what getAksCluster returns, or \{ kubeconfig \}/],
    [
      { args: { cluster: { kubeconfig: "~/.kube/config" } } },
      /cluster.kubeconfig: must be the text of a kubeconfig, not its path/,
    ],
    [
      { args: { cluster: { kubeconfig: `${kubeconfig}current-context: gone` } } },
      /current-context: must name one of the contexts/,
    ],
    [{ args: { cluster, drain: { timeout: 5 } } }, /drain.timeout: /],
    [{ args: { cluster, nodeName: "Edge_1" } }, /nodeName: must be lower-case/],
    [{ args: { cluster, labels: { rack: "b" } } }, /labels and taints need a config with a contract/],
    [{ args: { cluster }, spec: { distro: "gentoo" } }, /distro: /],
    [
      { spec: { contract: { ...contract, kubeletFlags: {} }, provisioner: flex }, args: { agent } },
      /agent.upgrade: needs cluster/,
    ],
    [
      { token: { cluster, rotateAfterDays: 30, expireAfterDays: 7 } },
      /expireAfterDays: must be more than rotateAfterDays/,
    ],
  ]) {
    it(`are refused: ${message.source}`, async () =>
      assertHidden(await given(changes).fails(message, "preview"), SECRET));
  }
});
