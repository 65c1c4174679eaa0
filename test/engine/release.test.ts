import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { exists, FIXTURES, read, scratch, snapshot, TOP, write } from "../support/files";
import { image } from "../support/hotfixes";
import { must } from "../support/processes";
import { RELEASE, savedTree } from "../support/release";
import { sample, SAMPLE_TEXT } from "../support/specs";
import { Stack } from "../support/stack";

describe("a stack that release 0.1 made", () => {
  let compiled: string;

  before("its program compiles against today's declarations", async () => {
    const cwd = scratch({ "index.ts": read(RELEASE, "program.ts") });
    fs.symlinkSync(join(TOP, "node_modules"), join(cwd, "node_modules"));
    const flags = "--strict --skipLibCheck --module node16 --target es2022 --types node";
    await must("node_modules/.bin/tsc", [...flags.split(" "), "index.ts"], { cwd });
    compiled = read(cwd, "index.js");
  });

  async function upgraded() {
    const stack = await Stack.create("");
    write(stack.folder, { "index.js": compiled, "node.yaml": SAMPLE_TEXT });
    write(stack.home, { "azure.json": read(RELEASE, "azure.json") });
    fs.cpSync(join(FIXTURES, "formats/channel-v1"), join(stack.folder, "channel"), { recursive: true });
    await stack.must("stack", "import", "--file", join(RELEASE, "state.json"));
    return { stack, hosts: write(join(stack.folder, "hosts"), savedTree(join(RELEASE, "hosts.json"))) };
  }

  const stamps = (root: string) =>
    Object.keys(snapshot(root)).map((path) => [path, fs.statSync(root + path, { bigint: true }).ctimeNs]);

  it("shows no change on any host, replaces nothing, and has the same outputs", async () => {
    const { stack, hosts } = await upgraded();
    const [before, outputs] = [stamps(hosts), await stack.outputs()];
    const preview = await stack.preview();
    assert.doesNotMatch(preview, /Files|FlexNode|FlexFleet|\((create|delete|replace)\)/);
    assert.ok(preview.split("\n").length < 60, preview);
    assert.match(
      preview,
      /^impact: NodePool "pool": changes the custom data of new instances; 1 running instance will not/m,
    );
    await stack.up();
    assert.doesNotMatch(await stack.refresh(), /on the host/);
    await stack.up();
    // A health check, which follows every restart, would have added to `checks`.
    assert.deepEqual([stamps(hosts), await stack.outputs()], [before, outputs]);
  });

  it("leaves a host with the custom provisioner alone, and gives it kubelet's drop-in with its next change", async () => {
    const spec = { ...sample, provisioner: { kind: "custom" } };
    const stack = await Stack.create(
      `new FlexNode("edge", { config: new NodeConfig("edge", given.spec), connection: { root: "node" }, restart: ["kubelet.service"] });`,
      { spec },
    );
    await stack.must("stack", "import", "--file", join(RELEASE, "custom-host.json"));
    assert.doesNotMatch(await stack.preview(), /Files|impact/);
    const changed = await stack.set({ spec: { ...spec, files: [] } }).preview();
    assert.match(changed, /impact: FlexNode "edge": changes 2 files, applies sysctls and restarts kubelet.service on/);
    assert.ok(changed.split("\n").length < 40, changed);
  });

  it("takes a file's text out of the state once it is known to hold a secret", async () => {
    const { stack } = await upgraded();
    await stack.up();
    const leaked = JSON.parse(await stack.exported());
    for (const { outputs } of leaked.deployment.resources.filter(({ type }) => type.endsWith(":Files")))
      outputs.files["/azure.json"] = '{"aadClientSecret": "the-client-secret"}';
    write(stack.folder, { "leaked.json": JSON.stringify(leaked) });
    await stack.must("stack", "import", "--file", "leaked.json");
    await stack.up();
    assert.doesNotMatch(await stack.exported(), /the-client-secret/);
  });

  it("changes only what the program changes, and gives the hosts' originals back when destroyed", async () => {
    const { stack, hosts } = await upgraded();
    stack.env.APP_CONF = "newer\n";
    await stack.up();
    assert.deepEqual(
      [(await stack.outputs()).changed, read(hosts, "plain/etc/app.conf"), read(hosts, "plain/checks")],
      [["/etc/app.conf"], "newer\n", "ran\nran\n"],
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
