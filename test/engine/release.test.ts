import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { exists, FIXTURES, read, scratch, snapshot, TOP, write } from "../support/files";
import { image } from "../support/hotfixes";
import { must } from "../support/processes";
import { RELEASE, savedTree } from "../support/release";
import { assertHidden, sample, SAMPLE_TEXT } from "../support/specs";
import { Stack } from "../support/stack";

// Its hosts are folders. Running machines, and what release 0.2 left, are in test/lab/upgrade*.test.ts.
describe("a stack that release 0.1 made", () => {
  let compiled: string;

  before("its program compiles against today's declarations", async () => {
    const cwd = scratch({ "index.ts": read(RELEASE, "program.ts") });
    fs.symlinkSync(join(TOP, "node_modules"), join(cwd, "node_modules"));
    const flags = "--strict --skipLibCheck --module node16 --target es2022 --types node";
    await must("node_modules/.bin/tsc", [...flags.split(" "), "index.ts"], { cwd });
    compiled = read(cwd, "index.js");
  });

  async function upgraded(state = read(RELEASE, "state.json")) {
    const stack = await Stack.create("");
    write(stack.folder, { "index.js": compiled, "node.yaml": SAMPLE_TEXT, "state.json": state });
    write(stack.home, { "azure.json": read(RELEASE, "azure.json") });
    fs.cpSync(join(FIXTURES, "formats/channel-v1"), join(stack.folder, "channel"), { recursive: true });
    await stack.must("stack", "import", "--file", "state.json");
    return { stack, hosts: write(join(stack.folder, "hosts"), savedTree(join(RELEASE, "hosts.json"))) };
  }

  const stamps = (root: string) =>
    Object.keys(snapshot(root)).map((path) => [path, fs.statSync(root + path, { bigint: true }).ctimeNs]);

  it("is upgraded with no change to a host or an output, and a secret in a file's stored text neither shows nor stays", async () => {
    const state = JSON.parse(read(RELEASE, "state.json"));
    for (const { inputs, outputs } of state.deployment.resources.filter(({ type }) => type.endsWith(":Files")))
      for (const { files } of [inputs, outputs]) files["/azure.json"] = '{"aadClientSecret": "the-client-secret"}';
    const { stack, hosts } = await upgraded(JSON.stringify(state));
    const [before, outputs] = [stamps(hosts), await stack.outputs()];
    const preview = await stack.preview();
    assert.doesNotMatch(preview, /impact: Flex|:Files: \((create|delete|replace)\)/);
    assert.match(
      preview,
      /^impact: NodePool "pool": changes the custom data of new instances; 1 running instance will not/m,
    );
    await stack.up();
    assert.doesNotMatch(await stack.refresh(), /on the host/);
    await stack.assertNoChange();
    // A health check, which follows every restart, would have added to `checks`.
    assert.deepEqual([stamps(hosts), await stack.outputs()], [before, outputs]);
    await stack.exported();
    assertHidden(stack.transcript, "the-client-secret");
  });

  it("says that a host with the custom provisioner gets kubelet's drop-in with its next change, and not before", async () => {
    const spec = { ...sample, provisioner: { kind: "custom" } };
    const stack = await Stack.create(
      `new FlexNode("edge", { config: new NodeConfig("edge", given.spec), connection: { root: "node" }, restart: ["kubelet.service"] });`,
      { spec },
    );
    await stack.must("stack", "import", "--file", join(RELEASE, "custom-host.json"));
    assert.doesNotMatch(await stack.up(), /impact/);
    const changed = await stack.set({ spec: { ...spec, files: [] } }).preview();
    assert.match(changed, /impact: FlexNode "edge": changes 2 files, applies sysctls and restarts kubelet.service on/);
  });

  it("mends drift and takes a change in its first update, and gives the hosts' originals back when destroyed", async () => {
    const { stack, hosts } = await upgraded();
    fs.rmSync(join(hosts, "plain/opt/app/bin/run"));
    stack.env.APP_CONF = "newer\n";
    assert.deepEqual((await stack.up("--refresh")).match(/\S+: \w+ on the host/g), [
      "/opt/app/bin/run: missing on the host",
    ]);
    assert.deepEqual(
      [(await stack.outputs()).changed, read(hosts, "plain/etc/app.conf"), read(hosts, "plain/checks")],
      [["/etc/app.conf", "/opt/app/bin/run"], "newer\n", "ran\nran\n"],
    );
    await stack.destroy();
    assert.deepEqual(snapshot(`${hosts}/plain`), {
      "/checks": "600 ran\nran\n",
      "/etc/app.conf": "640 the host's own\n",
    });
    assert.deepEqual(snapshot(`${hosts}/two`), snapshot(scratch(image())));
    assert.deepEqual([exists(hosts, "plain/opt"), exists(hosts, "two/usr")], [false, false]);
  });
});
