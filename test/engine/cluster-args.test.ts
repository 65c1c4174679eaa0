// What a preview says of `cluster`. It opens no connection, so no cluster is needed.
import assert from "node:assert/strict";
import { assertHidden, contract } from "../support/specs";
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

describe("the arguments for a cluster", () => {
  it("show in a preview, but for the kubeconfig, and add kubelet's restart", async () => {
    const args = { cluster, drain: { force: true }, confirmTimeoutSeconds: 90 };
    const spec = { contract, provisioner: { kind: "custom" } };
    const diff = await (await Stack.create(PROGRAM, { spec, args, token: { cluster } })).preview();
    for (const line of [/drain.force *: "true"/, /confirmTimeoutSeconds *: "90"/, /impact: .*restart kubelet.service/])
      assert.match(diff, line);
    assertHidden(diff, SECRET);
  });

  it("do not hold up the error of an invalid spec, which shows no kubeconfig", async () => {
    const stack = await Stack.create(PROGRAM, { args: { cluster }, spec: { distro: "gentoo" } });
    assertHidden(await stack.fails(/distro: /, "preview"), SECRET);
  });
});
