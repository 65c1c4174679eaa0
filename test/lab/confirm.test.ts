// Reboots and confirmations on a real host, with no cluster.
import assert from "node:assert/strict";
import { DirectStack } from "../support/direct-stack";
import { read, write } from "../support/files";
import { Guest } from "./guest";
import { rebootingHost } from "./rebooting-host";

/** Ends the guest's own SSH sessions. */
const CUT = "pkill -KILL -f '^sshd: ops'";
const COMMIT = "[[ $* == */journal\\ */scratch && -e /cut ]]";

describe("a change that reboots a host", () => {
  afterEach(Guest.stopAll);

  const setUp = (more = {}) => rebootingHost(DirectStack, more);

  it("warns that nothing is drained, is undone by a check that fails afterwards, and reboots again when destroyed", async () => {
    const { stack, observe } = await setUp({ args: { healthCheck: { command: "! grep bad /run/setting" } } });
    assert.match(await stack.preview(), /warning: cluster: is not set, so a change that asks for a drain/);
    await stack.up();
    assert.deepEqual([await observe(), (await stack.outputs()).skipped], [["one", 1, false], ["drain: left to you"]]);
    await stack.set({ content: "bad" }).fails(/health check: exit code 1[^]*printed:\s+bad[^]*everything was restored/);
    assert.deepEqual(await observe(), ["one", 3, false]);
    await stack.destroy();
    assert.deepEqual(await observe(), ["the host's", 4, false]);
  });

  it("goes on when it cuts the connection that brought it", async () => {
    const { stack, observe } = await setUp({ onChange: { run: `${CUT}; sleep 2` } });
    await stack.up();
    assert.deepEqual(await observe(), ["one", 1, false]);
  });

  for (const [when, then] of Object.entries({
    "after it has arrived": 'exec /bin/mv "$@"',
    "before it arrives": "exit 1",
  })) {
    it(`leaves Pulumi and the host agreed after the next up, if the confirmation is cut off ${when}`, async () => {
      const { host, stack, observe } = await setUp();
      await stack.up();
      const mv = `#!/bin/bash\n${COMMIT} || exec /bin/mv "$@"\nrm /cut; ${CUT}; ${then}\n`;
      write(host.root, { "/usr/local/bin/mv": [mv, 0o755], "/cut": "" });
      await stack.set({ content: "two" }).fails(/reply to the confirmation was lost/);
      assert.equal(read(host.root, "/etc/setting"), "two");
      // Pulumi had this before, so only its memory of the failure makes it look at the host.
      await stack.set({ content: "one" }).up();
      assert.deepEqual(await observe(), ["one", 3, false]);
    });
  }
});
