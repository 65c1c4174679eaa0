// What a pool's rollout makes of Azure's answers, and what it takes a reimage to be needed for.
import assert from "node:assert/strict";
import { endpointOf } from "../../machines/azure/access";
import { Command } from "../../machines/azure/command-format";
import { hasImage, imageName, instanceOf } from "../../machines/azure/instance";
import { compile } from "../../core/compile/compile";
import { changedParts, firstBootParts } from "../../core/compile/first-boot";
import { accessToken } from "../stand-ins/arm";
import { aks, contract, flex, refusal } from "../support/specs";

describe("Azure's answers", () => {
  it("give each cloud's Resource Manager by the token's audience, and no guess without one", () => {
    const audiences = [
      "management.core.windows.net",
      "management.core.usgovcloudapi.net",
      "management.chinacloudapi.cn",
    ];
    assert.deepEqual(
      audiences.map((host) => endpointOf(accessToken(`https://${host}`))),
      ["https://management.azure.com", "https://management.usgovcloudapi.net", "https://management.chinacloudapi.cn"],
    );
    for (const token of ["opaque", accessToken("http://plain")])
      assert.match(
        refusal(() => endpointOf(token)),
        /rollout.endpoint: is required/,
      );
  });

  it("are believed only with this command's nonce, and only in whole lines", () => {
    const [earlier, command] = [new Command("run", "", 0), new Command("run", "", 0)];
    const lineOf = ({ script }) => `#aks-bootstrap-command ${/^set -- run (\w+)/m.exec(script)![1]} result 4 AAAA`;
    const outputs = [`${lineOf(earlier)}\n`, lineOf(command), `${lineOf(command)}\n`];
    assert.deepEqual(
      outputs.map((output) => command.read(output).kind),
      ["unseen", "unseen", "piece"],
    );
  });

  it("tell an instance's state", () => {
    const cases = [
      ["Creating", "running", "provisioning"],
      ["Updating", "running", "running"],
      ["Failed", "running", "running"],
      ["Failed", undefined, "stopped"],
      ["Succeeded", "deallocated", "stopped"],
      ["Deleting", "running", "gone"],
    ];
    for (const [provisioningState, power, state] of cases) {
      const statuses = power ? [{ code: `PowerState/${power}` }] : [];
      assert.equal(instanceOf({ provisioningState, instanceView: { statuses } }).state, state);
    }
  });

  it("show another image only when the instance's is not the model's, in any spelling", () => {
    const has = (imageReference, wanted, latestModelApplied = false) =>
      hasImage(instanceOf({ latestModelApplied, storageProfile: { imageReference } }), imageName(wanted));
    const market = (version: string) => ({ publisher: "Canonical", offer: "o", sku: "s", version });
    assert.deepEqual(
      [
        has({ id: "/G/images/a/versions/1.0.0" }, { id: "/g/images/a" }),
        has({ id: "/g/images/a/versions/1.0.0" }, { id: "/g/images/a/versions/latest" }),
        has(market("1.2"), market("latest")),
        has({ id: "/other" }, { id: "/g/images/a" }, true),
        has({ id: "/g/images/ab" }, { id: "/g/images/a" }),
        has(market("1.2"), market("1.3")),
      ],
      [true, true, true, true, false, false],
    );
  });
});

describe("what counts only at a first boot", () => {
  for (const provisioner of [aks, flex]) {
    it(`is the version, and not a label, a taint, the token or a file, with ${provisioner.kind}`, () => {
      const partsWith = (changes, rest = {}) =>
        firstBootParts(
          compile({ distro: "ubuntu", provisioner, contract: { ...contract, kubeletFlags: {}, ...changes }, ...rest }),
        );
      const inPlace = { labels: {}, taints: [], bootstrapToken: "second.fedcba9876543210" };
      const changed = [
        partsWith(inPlace, { files: [{ path: "/a", content: "" }] }),
        partsWith({ kubernetesVersion: "1.33.1" }),
        partsWith({}, { cloudConfig: { runcmd: ["true"] } }),
      ];
      assert.deepEqual(
        changed.map((parts) => changedParts(partsWith({}), parts)),
        [[], ["provisioner"], ["cloudConfig"]],
      );
    });

    it(`is also an empty map in extraConfig, with ${provisioner.kind}`, () => {
      const partsWith = (extraConfig) =>
        firstBootParts(compile({ distro: "ubuntu", provisioner: { ...provisioner, extraConfig }, contract }));
      assert.deepEqual(changedParts(partsWith({}), partsWith({ feature: {} })), ["provisioner"]);
    });
  }
});
