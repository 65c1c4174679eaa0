import assert from "node:assert/strict";
import { DirectStack } from "../support/direct-stack";
import { scratch } from "../support/files";
import { contract } from "../support/specs";

const PROGRAM = `
  const base = new NodeConfig("base", {
    distro: "ubuntu",
    contract: given.contract,
    provisioner: { kind: "custom" },
    files: [{ path: "/key", content: pulumi.secret("the-secret-key") }],
    sysctls: given.sysctls,
  });
  const config = base.extend("gpu", { contract: { kubeletConfig: { podPidsLimit: 4242 } }, ...given.upper });
  exports.skipped = new FlexNode("edge-1", { config, connection: { root: given.root } }).skipped;`;

const stackWith = (given) => DirectStack.create(PROGRAM, { contract, root: scratch(), ...given });

describe("a host's layers", () => {
  it("still have the action of a file that leaves the base, which only the earlier plan knows", async () => {
    const stack = await stackWith({ sysctls: { "net.a": 1 } });
    await stack.up();
    await stack.set({ sysctls: {} }).up();
    assert.deepEqual((await stack.outputs()).skipped, ["apply sysctls: systemd is not running here"]);
    await stack.refresh();
    await stack.assertNoChange();
  });

  it("name the config that set a value which another layer makes wrong", async () => {
    const stack = await stackWith({ upper: { files: [{ path: "/key/below", content: "" }] } });
    await stack.fails(/NodeConfig "gpu" is invalid:\s+files\[0\].path: \/key\/below and \/key/, "preview");
    await stack
      .set({ contract: { ...contract, kubeletFlags: { config: "/a" } }, upper: {} })
      .fails(
        /NodeConfig "gpu" is invalid:\s+NodeConfig "base": contract.kubeletFlags.config: would take the place/,
        "preview",
      );
  });
});
