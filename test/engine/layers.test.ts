import assert from "node:assert/strict";
import { join } from "node:path";
import { linksOf, read, snapshot } from "../support/files";
import { assertHidden, contract, TOKEN_SECRET } from "../support/specs";
import { Stack } from "../support/stack";

const PROGRAM = `
  const later = (name, value) => new pulumi.dynamic.Resource({ create: async (outs) => ({ id: "1", outs: { later: outs.value } }) }, name, { value, later: undefined }).later;
  const base = new NodeConfig("base", {
    distro: "ubuntu",
    contract: { ...given.contract, labels: { team: pulumi.secret("the-secret-team") } },
    provisioner: { kind: "custom" },
    files: [{ path: "/key", content: pulumi.secret("the-secret-key") }, { path: "/leaves", content: "" }],
    units: [{ name: "a.timer", content: "[Timer]\\n[Install]\\nWantedBy=timers.target\\n" }],
  });
  const gpu = base.extend("gpu", {
    contract: { labels: { rack: later("rack", "b") }, kubeletConfig: { podPidsLimit: pulumi.secret(4242) } },
    files: [{ path: "/key", permissions: "0400", onChange: { run: pulumi.secret("echo the-secret-script") } }, { path: "/leaves", content: null }],
    units: [{ name: "a.timer", enabled: true }],
  });
  new FlexNode("edge-1", { config: gpu, connection: { root: "node" }, taints: [pulumi.secret("the-secret-taint:NoSchedule")] });
  exports.baseFiles = base.manifest.apply(Object.keys);`;

describe("layers under the real engine", () => {
  it("take Outputs and secrets, leave the base as it is, and show no secret", async () => {
    const stack = await Stack.create(PROGRAM, { contract });
    assert.match(await stack.preview(), /\+ {2}rack: \[unknown\]/);
    await stack.up();
    const root = join(stack.folder, "node");
    assert.match(
      read(root, "/etc/default/kubelet"),
      /sku=gpu:NoSchedule,the-secret-taint:NoSchedule[^]*rack=b,team=the-secret-team/,
    );
    assert.match(read(root, "/etc/aks-bootstrap/kubelet-config.yaml"), /podPidsLimit: 4242\n/);
    assert.deepEqual(
      [snapshot(root)["/key"], "/leaves" in snapshot(root), Object.keys(linksOf(root)).length],
      ["400 the-secret-key", false, 1],
    );
    assert.ok((await stack.outputs()).baseFiles.includes("/leaves"));
    await stack.exported();
    for (const secret of ["the-secret-", "podPidsLimit: 4242", TOKEN_SECRET]) assertHidden(stack.transcript, secret);
  });
});
