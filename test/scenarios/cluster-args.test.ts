// What a preview says of `cluster`. It opens no connection, so no cluster is needed.
import { assertHidden, contract, flex } from "../support/specs";
import { DirectStack } from "../support/direct-stack";

const PROGRAM = `
  const config = new NodeConfig("c", { distro: "ubuntu", ...given.spec });
  new FlexNode("n", { config, connection: { host: "127.0.0.1", port: 1, password: "unused" }, ...given.args });
  if (given.token) new BootstrapToken("t", given.token);`;

const SECRET = "the-users-credential";
const kubeconfig = `clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}]\nusers: [{name: u, user: {token: ${SECRET}}}]\n`;
const cluster = { kubeconfig };
const agent = { version: "v0.1.4", sha256: "0".repeat(64), upgrade: "rejoin" };

describe("the arguments for a cluster", () => {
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
    it(`are refused: ${message.source}`, async () => {
      const stack = await DirectStack.create(PROGRAM, changes);
      assertHidden(await stack.fails(message, "preview"), SECRET);
    });
  }
});
