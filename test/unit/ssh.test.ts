import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { read } from "../support/files";
import { createOn } from "../support/provider";
import { newKey, SshHost } from "../support/ssh-host";

describe("the SSH transport", () => {
  let host: SshHost;
  beforeEach(async () => (host = await new SshHost().listen()));

  it("waits for an sshd that comes up late, and then drops connections", async () => {
    host.stop();
    host.drops = 2;
    await Promise.all([createOn(host.connection), sleep(600).then(() => host.listen())]);
    assert.deepEqual([read(host.root, "a"), host.connections], ["here", 3]);
  });

  it("gives up at dialErrorLimit", async () => {
    host.drops = Infinity;
    await assert.rejects(createOn({ ...host.connection, dialErrorLimit: 2 }), /cannot be reached \(2 attempts\)/);
  });

  for (const [what, change, message] of [
    ["a wrong key", () => ({ privateKey: newKey().private }), /rejected the key or password for the user ops/],
    ["a wrong password", () => ({ privateKey: undefined, password: "wrong-password" }), /rejected the key or password/],
    ["another host key", () => ({ hostKey: newKey().public }), /has changed from SHA256:.* to SHA256:/],
    [
      "sudo wanting a password",
      () => void (host.env.SUDO_SAYS = "sudo: a password is required"),
      /sudo wants a password/,
    ],
    [
      "sudo wanting a terminal",
      () => void (host.env.SUDO_SAYS = "sudo: sorry, you must have a tty to run sudo"),
      /sudo wants a terminal/,
    ],
  ]) {
    it(`fails at once on ${what}, leaving nothing for Pulumi to remember`, async () => {
      const error = await createOn({ ...host.connection, ...change() }).catch((caught) => caught);
      assert.match(error.message, message);
      assert.deepEqual([host.connections, error.id], [1, undefined]);
    });
  }

  it("says so when privateKey is a path", async () => {
    await assert.rejects(
      createOn({ ...host.connection, privateKey: "~/.ssh/id" }),
      /give the key's text, not its path/,
    );
  });

  it("needs no sudo for root", async () => {
    await createOn({ ...host.connection, user: "root" });
    assert.deepEqual(host.commands, ["bash -s"]);
  });
});
