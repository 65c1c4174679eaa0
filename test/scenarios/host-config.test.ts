import assert from "node:assert/strict";
import { read, scratch } from "../support/files";
import { flex, withContract } from "../support/specs";
import { DirectStack } from "../support/direct-stack";

const PROGRAM = `
  for (const [name, { spec, ...fleet }] of Object.entries(given.fleets))
    new FlexFleet(name, { config: new NodeConfig(name, spec), ...fleet });`;

const base = { ...withContract({ kubeletFlags: {} }), nspawn: undefined };
const FLEX = { ...base, provisioner: flex };
const host = (more = {}) => ({ connection: { root: scratch() }, ...more });

describe("what one host adds to its config", () => {
  it("names its Node for the agent or for kubelet, and takes a label out", async () => {
    const [a, b] = [host({ nodeName: "edge-1", labels: { team: null } }), host({ nodeName: "edge-2" })];
    const stack = await DirectStack.create(PROGRAM, {
      fleets: {
        flex: { spec: FLEX, hosts: { a } },
        custom: { spec: { ...base, provisioner: { kind: "custom" } }, hosts: { b } },
      },
    });
    await stack.up();
    const { agent, node } = JSON.parse(read(a.connection.root, "etc/aks-flex-node/config.json"));
    assert.deepEqual([agent, Object.keys(node.labels)], [{ nodeName: "edge-1" }, ["example.com/accelerator"]]);
    assert.match(read(b.connection.root, "etc/default/kubelet"), / --hostname-override=edge-2 /);
  });

  it("is refused with a name that no Node can have, or that two hosts share", async () => {
    const withHosts = (hosts) => ({ fleets: { flex: { spec: FLEX, hosts } } });
    const stack = await DirectStack.create(PROGRAM, withHosts({ a: host({ nodeName: "Edge_1" }) }));
    await stack.fails(/nodeName: must be lower-case/, "preview");
    await stack
      .set(withHosts({ a: host({ nodeName: "edge" }), b: host({ nodeName: "edge" }) }))
      .fails(/hosts.b.nodeName: is also the nodeName of a/, "preview");
  });

  it("warns of what will not have the effect that it seems to, and of a config's faults only once", async () => {
    const onAks = withContract({ apiServer: "demo.hcp.westus2.azmk8s.io" });
    const stack = await DirectStack.create(PROGRAM, {
      fleets: {
        flex: {
          spec: { ...withContract({}), provisioner: flex },
          restart: ["kubelet.service"],
          hosts: { a: host({ labels: { "kubernetes.azure.com/mode": "user" } }) },
        },
        custom: { spec: { ...onAks, provisioner: { kind: "custom" } }, hosts: { b: host() } },
        plain: { spec: { distro: "ubuntu" }, hosts: { c: host({ nodeName: "c" }) } },
      },
    });
    const preview = await stack.preview();
    for (const warning of [
      /mode"\]: is a label that the flex agent owns/,
      /restart\[0\]: restarts the host's own/,
      /AKS deletes the Node/,
      /nodeName: has no effect/,
    ])
      assert.match(preview, warning);
    assert.equal(preview.match(/max-pods: is taken by the flex agent/g)!.length, 1);
  });
});
