// A new host with the flex agent's stand-in. Its kubelet, and the API server that lets it in or not, are real.
import assert from "node:assert/strict";
import { exists, STATE } from "../support/files";
import { until } from "../support/processes";
import { flex } from "../support/specs";
import { isReady } from "./control-plane";
import type { ControlPlane } from "./control-plane";
import { agentRelease, Host } from "./hosts";

export const PROGRAM = `
  const config = new NodeConfig("edge", given.spec);
  const node = new FlexNode("edge-1", { config, connection: given.connection, nodeName: "edge-1", ...given.args });
  exports.skipped = node.skipped;`;

export const RESET = "/usr/local/bin/aks-flex-node reset";

export async function agentHost(plane: ControlPlane, tree = {}) {
  const host = await plane.guest("some-host", tree, Host).boot();
  const agent = {
    ...(await agentRelease(host)),
    beforeReset: `echo "drain $AKS_BOOTSTRAP_HOST" >>${host.root}/agent-calls`,
  };
  const { kubeletConfig: _config, ...contract } = plane.contract;
  const specWith = (changes = {}) => ({
    distro: "ubuntu",
    contract: { ...contract, kubeletFlags: { "node-ip": host.address }, ...changes },
    provisioner: flex,
  });
  const given = { spec: specWith(), connection: host.connection, args: { agent } };
  /** What the agent has been asked since the last time. */
  const calls = async () =>
    (await host.sh("touch /agent-calls; cat /agent-calls; rm /agent-calls")).replaceAll(" 0022", "");
  const readyNode = () =>
    until("a ready Node", async () =>
      (await plane.nodes()).find((node) => node.metadata.name === "edge-1" && isReady(node)),
    );
  async function assertJoined() {
    assert.ok(exists(host.root, STATE, "joined") && !exists(host.root, STATE, "joining"));
    // The Node of an earlier join would still look Ready, so this one has to register afresh.
    await plane.kubectl("delete node --all");
    await host.sh("systemctl restart systemd-nspawn@kube1");
    await readyNode();
  }
  return { host, given, agent, specWith, calls, readyNode, assertJoined };
}
