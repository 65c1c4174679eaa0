import assert from "node:assert/strict";
import { SshHost } from "../support/ssh-host";
import { Stack, UP } from "../support/stack";

const PROGRAM = `
  const config = new NodeConfig("edge", { distro: "ubuntu", files: [{ path: "/a", content: "here" }] });
  new FlexNode("edge-1", { config, connection: given.connection, unreachable: given.unreachable });`;

describe("a host that has just been marked unreachable", () => {
  it("fails a refresh with one message that says to leave out --refresh, and that works", async () => {
    const host = await new SshHost().listen();
    const stack = await Stack.create(PROGRAM, { connection: { ...host.connection, dialErrorLimit: 1 } });
    await stack.up();
    host.stop();
    const output = await stack.set({ unreachable: true }).fails(/cannot be reached/, ...UP, "--refresh");
    assert.equal(output.match(/cannot be reached.*\n.*leave out `--refresh`/g)?.length, 1);
    assert.doesNotMatch(output, /^\s+at /m);
    await stack.up();
  });
});
