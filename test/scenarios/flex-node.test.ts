import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { APPLIER } from "../../applier/text";
import { exists, modeOf, read, scratch, snapshot, STATE, write } from "../support/files";
import { asFiles } from "../support/node";
import { until } from "../support/processes";
import { aks, assertHidden, flex, sample, TOKEN_SECRET } from "../support/specs";
import { newKey, SshHost } from "../support/ssh-host";
import { DirectStack } from "../support/direct-stack";
import { DESTROY } from "../support/project";

const PROGRAM = `
  const config = new NodeConfig("edge", given.spec);
  const node = new FlexNode("edge-1", { config, connection: given.connection, ...given.args });
  Object.assign(exports, { changed: node.changed, skipped: node.skipped, hostKey: node.hostKey });`;

const specWith = (tree) => ({ ...sample, provisioner: flex, files: asFiles(tree) });

describe("a FlexNode", () => {
  describe("as a sudo user, through a bastion", () => {
    const FIRST_SPEC = specWith({ "/etc/app.conf": "v1\n", "/etc/leaves": "v1\n" });
    const SECOND_SPEC = specWith({ "/etc/app.conf": "v2\n" });
    let host: SshHost, bastion: SshHost, stack: DirectStack, originals, connection;
    const connectionsDuring = async (work) => {
      const before = host.connections;
      await work();
      return host.connections - before;
    };

    async function assertDestroyRestoresOriginals() {
      assert.equal(await connectionsDuring(stack.destroy), 1);
      assert.deepEqual([snapshot(host.root), await stack.resources()], [originals, []]);
    }

    beforeEach(async () => {
      host = await new SshHost(scratch({ "/etc/app.conf": ["host's", 0o640] })).listen();
      bastion = await new SshHost().listen();
      originals = snapshot(host.root);
      connection = { ...host.connection, proxy: { ...bastion.hop, privateKey: undefined, password: bastion.password } };
      stack = await DirectStack.create(PROGRAM, { spec: FIRST_SPEC, connection });
    });

    afterEach("nothing has leaked", () => {
      const keys = [connection.privateKey, host.clientKey.private].map((pem) => pem.split("\n")[1]);
      for (const secret of [TOKEN_SECRET, bastion.password, ...keys]) assertHidden(stack.transcript, secret);
    });

    it("previews without a connection, and is created with one, by the whole applier", async () => {
      assert.deepEqual([await connectionsDuring(stack.preview), await connectionsDuring(stack.up)], [0, 1]);
      assert.deepEqual(
        [read(host.root, "/etc/app.conf"), modeOf(host.root, "/etc/aks-flex-node/config.json")],
        ["v1\n", 0o600],
      );
      const { changed, hostKey } = await stack.outputs();
      assert.deepEqual(
        [changed.includes("/etc/app.conf"), hostKey, host.commands],
        [true, host.key.public, ["sudo -n bash -s"]],
      );

      const applierIn = (text: string) => /^set -- [^\n]*\n(.*?)^#aks-bootstrap-plan/ms.exec(text)![1];
      assert.equal(applierIn(host.inputs[0]), APPLIER);
    });

    it("does nothing when nothing changed, even after a refresh", async () => {
      await stack.up();
      assert.deepEqual([await connectionsDuring(stack.up), await connectionsDuring(stack.refresh)], [0, 1]);
      await stack.assertNoChange();
    });

    it("removes a file that left the spec, and gives back the originals when destroyed", async () => {
      await stack.up();
      await stack.set({ spec: SECOND_SPEC }).up();
      assert.deepEqual((await stack.outputs()).changed, ["/etc/app.conf", "/etc/leaves"]);
      assert.deepEqual([read(host.root, "/etc/app.conf"), exists(host.root, "/etc/leaves")], ["v2\n", false]);
      await assertDestroyRestoresOriginals();
    });

    it("finds drift in content and mode without mending it, and then mends it", async () => {
      await stack.up();
      const wanted = snapshot(host.root);
      write(host.root, { "/etc/app.conf": "edited" });
      fs.chmodSync(`${host.root}/etc/aks-flex-node/config.json`, 0o644);
      await stack.refresh();
      assert.equal(read(host.root, "/etc/app.conf"), "edited");
      assert.ok(await stack.hasChanges());
      await stack.up();
      assert.deepEqual(snapshot(host.root), wanted);
      await stack.assertNoChange();
      await assertDestroyRestoresOriginals();
    });

    it("finds an enabled unit's missing file, or its missing link, and not the other with it", async () => {
      const content = "[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n";
      await stack.set({ spec: { distro: "ubuntu", units: [{ name: "app.service", content, enabled: true }] } }).up();
      for (const path of ["app.service", "multi-user.target.wants/app.service"]) {
        fs.rmSync(join(host.root, "/etc/systemd/system", path));
        const drift = (await stack.refresh()).match(/\S+(?=: \w+ on the host)/g);
        assert.deepEqual(drift, [`/etc/systemd/system/${path}`]);
        await stack.up();
      }
    });

    it("takes a file that has become a folder for drift, and then refuses to replace it", async () => {
      await stack.up();
      const file = `${host.root}/etc/app.conf`;
      fs.rmSync(file);
      fs.mkdirSync(file);
      await stack.refresh();
      await stack.fails(/refused \/etc\/app.conf: is a directory/);
      fs.rmdirSync(file);
      await stack.up();
      await assertDestroyRestoresOriginals();
    });

    it("rolls back a change that fails its health check, and keeps the old state", async () => {
      await stack.up();
      const wanted = snapshot(host.root);
      const healthCheck = { command: "grep -i token etc/aks-bootstrap/bootstrap.yaml; exit 1" };
      stack.set({ spec: SECOND_SPEC, args: { healthCheck } });
      await stack.fails(/everything was restored[^]*bootstrapToken: abcdef.\[secret\]/);
      assert.deepEqual(snapshot(host.root), wanted);
      await stack.set({ spec: FIRST_SPEC, args: {} }).assertNoChange();
      await assertDestroyRestoresOriginals();
    });

    it("agrees with the node at the next up when the connection drops, even if the change is withdrawn", async () => {
      await stack.up();
      const healthCheck = { command: "touch checking; until [ -e go ]; do sleep 0.05; done; rm checking go" };
      const failing = stack.set({ spec: SECOND_SPEC, args: { healthCheck } }).fails(/reply was lost/);
      await until("the health check", () => exists(host.root, "checking"));
      host.cutConnections();
      await failing;
      write(host.root, { go: "" });
      await until("the node to finish alone", () => !exists(host.root, STATE, "journal"));
      assert.equal(read(host.root, "/etc/app.conf"), "v2\n");
      await stack.set({ spec: FIRST_SPEC, args: {} }).up();
      assert.equal(read(host.root, "/etc/app.conf"), "v1\n");
      await assertDestroyRestoresOriginals();
    });

    it("stops when the host's key changes, until the new one is given", async () => {
      await stack.up();
      host.key = newKey();
      await stack.fails(
        /host key of .* has changed from SHA256:\S{43} to SHA256:\S{43}/,
        "refresh",
        "--yes",
        "--skip-preview",
      );
      await stack.set({ connection: { ...connection, hostKey: `${host.key.public} a comment` } }).up();
    });

    it("changes no file for a new key, user, bastion or address", async () => {
      await stack.up();
      const { ino } = fs.statSync(`${host.root}/etc/app.conf`);
      host.clientKey = newKey();
      const moved = { ...host.connection, host: "localhost", user: "other" };
      await stack.set({ connection: moved }).up();
      assert.deepEqual([fs.statSync(`${host.root}/etc/app.conf`).ino, (await stack.outputs()).changed], [ino, []]);
      await assertDestroyRestoresOriginals();
    });
  });

  it("gives its files to another machine at a new address, and forgets a host that is gone", async () => {
    const [first, second] = [await new SshHost().listen(), await new SshHost().listen()];
    const stack = await DirectStack.create(PROGRAM, { spec: specWith({}), connection: first.connection });
    await stack.up();
    await stack.set({ connection: { ...second.connection, connectTimeoutSeconds: 2 } }).up();
    assert.deepEqual(snapshot(second.root), snapshot(first.root));

    second.drops = Infinity;
    await stack.fails(/cannot be reached[^]*`unreachable: true`/, ...DESTROY);
    const attempts = second.connections;
    await stack.set({ spec: specWith({ "/a": "waits" }), args: { unreachable: true } }).up("--refresh=false");
    await stack.refresh();
    await stack.destroy();
    assert.equal(second.connections, attempts);
  });

  it("refuses, in the preview, what must never reach a host", async () => {
    const root = join(scratch(), "node");
    const stack = await DirectStack.create(PROGRAM, { spec: sample, connection: { root } });
    await stack.fails(/config.provisioner: must be named/, "preview");
    await stack.set({ spec: { ...sample, provisioner: aks } }).fails(/aks provisions new AKS images only/, "preview");
    await stack
      .set({ spec: specWith({}), args: { restart: ["a b"] } })
      .fails(/restart\[0\]: must be a unit/, "preview");
    await stack
      .set({ args: {}, connection: { host: "h", privatekey: "x" } })
      .fails(/connection.privatekey: .*"privateKey"/, "preview");
    assert.ok(!exists(root));
  });

  it("says that an earlier root keeps its files, and warns when it takes files over from another backend", async () => {
    const root = scratch();
    const given = (tree) => ({ spec: { distro: "other", files: asFiles(tree) }, connection: { root } });
    const first = await DirectStack.create(PROGRAM, given({ "/both": "first", "/first": "first" }));
    const second = await DirectStack.create(PROGRAM, given({ "/both": "second" }));
    await first.up();
    assert.match(await second.up(), /warning: .*took over \/both from/);
    assert.deepEqual(snapshot(root), { "/both": "644 second", "/first": "644 first" });

    assert.match(
      await second.set({ connection: { root: scratch() } }).preview(),
      /the earlier one keeps this resource's files/,
    );
    await second.up();
    assert.deepEqual((await second.outputs()).skipped, ["the earlier root: its files were not given back"]);
  });
});
