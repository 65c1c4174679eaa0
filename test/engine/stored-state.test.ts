import assert from "node:assert/strict";
import { join } from "node:path";
import { exists, FIXTURES, read } from "../support/files";
import { flex, sample, SUBNET_ID } from "../support/specs";
import { Stack } from "../support/stack";

const PROGRAM = `
  const config = new NodeConfig("edge", given.spec);
  new FlexFleet("edge", { config, hosts: { one: { root: "node" } }, restart: ["a.service"], healthCheck: { command: "true" } });
  new NodePool("pool", { config, ...given.pool });`;
const GIVEN = {
  spec: { ...sample, provisioner: flex },
  pool: { resourceGroupName: "rg", subnetId: SUBNET_ID, vmSize: "size", image: "/image", sshPublicKey: "key" },
};

describe("version 1 of the stored state", () => {
  it("keeps its resource types and names, replaces nothing, and can be refreshed, updated and destroyed", async () => {
    const stack = await Stack.create(PROGRAM, GIVEN);
    await stack.must("stack", "import", "--file", join(FIXTURES, "formats/state-v1.json"));
    assert.doesNotMatch(await stack.preview(), /impact: Flex|\((delete|replace)\)|Files: \(create\)/);
    await stack.must("refresh", "--yes", "--skip-preview", "--target", "**Files**");
    await stack.up();
    assert.match(read(stack.folder, "node/etc/aks-flex-node/config.json"), /abcdef/);
    await stack.destroy();
    assert.ok(!exists(stack.folder, "node/etc"));
  });
});
