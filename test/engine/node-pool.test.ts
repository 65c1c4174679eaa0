import assert from "node:assert/strict";
import { parse } from "yaml";
import { decodeCustomData } from "../../core";
import { POOL } from "../support/azure";
import { assertHidden, contract, sample, TOKEN_SECRET, withContract } from "../support/specs";
import { Stack } from "../support/stack";

const PROGRAM = `
  const config = new NodeConfig("gpu", given.spec);
  new NodePool("gpu", { config, ...given.pool });
  exports.config = config;`;

const changedLines = (diff: string) =>
  diff
    .split("\n")
    .filter((line) => /^\s*[-+~] /.test(line))
    .map((line) => line.trim().replace(/\s+/g, " "));
const profileOf = (stack: Stack) => stack.azure.scaleSets.gpu.virtualMachineProfile;

describe("a NodePool under the real engine", () => {
  it("shows a new label, token id or token secret as just that, updates in place, and never shows an unmarked token", async () => {
    const stack = await Stack.create(PROGRAM, { spec: sample, pool: POOL });
    await stack.preview();
    await stack.up();
    const previewWith = (changes) => stack.set({ spec: withContract(changes) }).preview();

    const lines = changedLines(await previewWith({ labels: { ...contract.labels, team: "web" } }));
    for (const line of [
      "+ /etc/aks-bootstrap/bootstrap.yaml | team: web",
      "+ /etc/default/kubelet | KUBELET_NODE_LABELS=example.com/accelerator=a100,team=web",
    ])
      assert.ok(lines.includes(line), lines.join("\n"));
    assert.doesNotMatch(lines.join("\n"), /replace|secrets|settings|kubeconfig/);
    assert.match(
      await previewWith({ bootstrapToken: `zzzzzz.${TOKEN_SECRET}` }),
      /- \S+ \| bootstrapToken: abcdef.\[secret\]\n +\+ \S+ \| bootstrapToken: zzzzzz.\[secret\]/,
    );

    const newSecret = "fedcba9876543210";
    const diff = await stack.set({ spec: withContract({ bootstrapToken: `abcdef.${newSecret}` }) }).up();
    assert.match(diff, /\+ \(secrets\) \| \/etc\/aks-bootstrap\/bootstrap.yaml: \w{8}\n/);
    assert.doesNotMatch(diff, /replace/);
    assert.deepEqual(stack.azure.calls, ["create", "update"]);
    await stack.exported();
    for (const secret of [TOKEN_SECRET, newSecret]) assertHidden(stack.transcript, secret);
  });

  it("previews with unknown values, and masks only what is secret", async () => {
    const stack = await Stack.create(
      `const later = (name, value) => new pulumi.dynamic.Resource({ create: async (outs) => ({ id: "1", outs: { later: outs.value } }) }, name, { value, later: undefined }).later;
      const { contract } = given.spec;
      const config = new NodeConfig("gpu", {
        ...given.spec,
        contract: { ...contract, caCert: later("ca", contract.caCert), bootstrapToken: pulumi.secret(contract.bootstrapToken),
          labels: { team: "ml", project: pulumi.secret("hidden-label-value") } },
        files: [{ path: "/key", content: pulumi.secret("hidden-file-content") }, { path: "/bytes", content: Buffer.from([0, 1]) },
          { path: "/keytab", content: pulumi.secret(Buffer.from("hidden-bytes-\\xff", "latin1")) }, { path: "/empty", content: pulumi.output(Buffer.alloc(0)) }],
      });
      new NodePool("gpu", { config, ...given.pool, autoscaling: { clusterName: "c", min: 0, max: 9 }, userData: { includeToken: true } });
      new NodeConfig("whole", { distro: "ubuntu", contract: later("contract", { ...contract, bootstrapToken: "public.0000000000000000" }) });
      exports.manifest = config.manifest;`,
      { spec: sample, pool: POOL },
    );
    const preview = await stack.preview();
    assert.match(preview, /ca.crt *: "\[unknown\]"/);
    assert.match(preview, /team *: "ml"/);
    await stack.up();
    await stack.assertNoChange();
    const { manifest } = await stack.outputs();
    assert.match(manifest["/etc/default/kubelet"], /LABELS=project=\[secret\],team=ml/);
    assert.deepEqual([manifest["/key"], manifest["/etc/kubernetes/certs/ca.crt"]], ["[secret]", contract.caCert]);
    const files = decodeCustomData(profileOf(stack).osProfile.customData);
    assert.deepEqual([files["/key"].content, files["/bytes"].bytes], ["hidden-file-content", Buffer.from([0, 1])]);
    assert.deepEqual(
      [manifest["/keytab"], files["/keytab"].bytes, files["/empty"].content],
      ["[secret]", Buffer.from("hidden-bytes-\xff", "latin1"), ""],
    );
    assert.equal(parse(atob(profileOf(stack).userData)).bootstrapToken, contract.bootstrapToken);
    await stack.exported();
    for (const secret of [TOKEN_SECRET, "hidden-label-value", "hidden-file-content", "hidden-bytes-"])
      assertHidden(stack.transcript, secret);
  });

  it("refuses a bad spec, and what Azure would refuse, with no stack trace", async () => {
    const stack = await Stack.create(PROGRAM, { spec: withContract({ clusterDns: "x" }), pool: POOL });
    await stack.fails(/NodeConfig "gpu" is invalid:\s+contract.clusterDns: /, "preview");
    await stack
      .set({ spec: { ...sample, distro: "flatcar" }, pool: { ...POOL, userData: true } })
      .fails(/userData: cannot be used on flatcar/, "preview");
    assert.doesNotMatch(stack.transcript, /\n +at /);
  });

  it("meets a stand-in for Azure that rejects a scale set which breaks a rule", async () => {
    const stack = await Stack.create(`new (require("@pulumi/azure-native/compute").VirtualMachineScaleSet)("raw",
      { resourceGroupName: "rg", vmScaleSetName: "raw", upgradePolicy: { mode: "Rolling" } });`);
    await stack.fails(/health probe or health extension was not provided/);
  });
});
