import assert from "node:assert/strict";
import fs from "node:fs";
import { exists, read, scratch, snapshot, STATE, write } from "../support/files";
import { asFiles } from "../support/node";
import { until } from "../support/processes";
import { assertHidden, contract, flex, sample, TOKEN_SECRET } from "../support/specs";
import { newKey, SshHost } from "../support/ssh-host";
import { Stack } from "../support/stack";

const PROGRAM = `
  const config = new NodeConfig("edge", given.spec);
  new FlexNode(given.name ?? "edge-1", { config, connection: given.connection, ...given.args }, { aliases: given.aliases });`;

const specWith = (tree) => ({ ...sample, provisioner: flex, files: asFiles(tree) });

describe("a FlexNode under the real engine", () => {
  describe("as a sudo user, through a bastion", () => {
    const FIRST_SPEC = specWith({ "/etc/app.conf": "v1\n", "/etc/leaves": "v1\n" });
    const SECOND_SPEC = specWith({ "/etc/app.conf": "v2\n" });
    let host: SshHost, bastion: SshHost, stack: Stack, originals, connection;

    beforeEach(async () => {
      host = await new SshHost(scratch({ "/etc/app.conf": ["host's", 0o640] })).listen();
      bastion = await new SshHost().listen();
      originals = snapshot(host.root);
      connection = { ...host.connection, proxy: { ...bastion.hop, privateKey: undefined, password: bastion.password } };
      stack = await Stack.create(PROGRAM, { spec: FIRST_SPEC, connection });
    });

    afterEach("nothing has reached the output or the state", async () => {
      await stack.exported();
      const keys = [connection.privateKey, host.clientKey.private].map((pem) => pem.split("\n")[1]);
      for (const secret of [TOKEN_SECRET, bastion.password, ...keys]) assertHidden(stack.transcript, secret);
    });

    it("shows an update file by file, and then each file that has drifted", async () => {
      await stack.preview();
      await stack.up();
      assert.match(
        await stack.set({ spec: SECOND_SPEC }).preview(),
        /NodeConfig: \(update\)[^]*- \/etc\/app.conf \| v1\n[^]*\+ \/etc\/app.conf \| v2\n[^]*Files: \(update\)[^]*changes 2 files and restarts aks-flex-node-agent.service on the host/,
      );
      write(host.root, { "/etc/app.conf": "edited" });
      fs.chmodSync(`${host.root}/etc/aks-flex-node/config.json`, 0o644);
      assert.equal((await stack.refresh()).match(/\S+: differs on the host/g)?.length, 2);
    });

    it("stores what a lost reply leaves, and is not replaced for a new key, user, bastion or address", async () => {
      await stack.up();
      const healthCheck = { command: "touch checking; until [ -e go ]; do sleep 0.05; done; rm checking go" };
      const failing = stack.set({ spec: SECOND_SPEC, args: { healthCheck } }).fails(/reply was lost/);
      await until("the health check", () => exists(host.root, "checking"));
      host.cutConnections();
      await failing;
      await stack.exported();
      write(host.root, { go: "" });
      await until("the node to finish alone", () => !exists(host.root, STATE, "journal"));

      host.clientKey = newKey();
      const moved = { ...host.connection, host: "localhost", user: "other" };
      assert.doesNotMatch(await stack.set({ spec: FIRST_SPEC, args: {}, connection: moved }).up(), /replace/);
      assert.equal(read(host.root, "/etc/app.conf"), "v1\n");
    });

    it("refuses a renamed resource, naming the first, and takes it with an alias", async () => {
      await stack.up();
      const wanted = snapshot(host.root);
      await stack.set({ name: "edge-one" }).fails(/claimed by urn:\S+::edge-1\s[^]*movedFrom/);
      assert.deepEqual(snapshot(host.root), wanted);
      await stack.set({ aliases: [{ name: "edge-1" }] }).up();
      assert.deepEqual(snapshot(host.root), wanted);
      await stack.exported();
      await stack.destroy();
      assert.deepEqual([snapshot(host.root), await stack.resources()], [originals, []]);
    });
  });

  it("shows no part of a secret file, a secret command or a secret field, even when a check prints them", async () => {
    const key = newKey().private;
    const files = [
      { path: "/key", content: key, secret: true },
      { path: "/azure.json", content: JSON.stringify({ aadClientSecret: "the-client-secret" }) },
    ];
    const stack = await Stack.create(
      `const command = pulumi.secret("tail -n 4 key; cat azure.json; set -x; : the-check-password; echo it broke; test ! -e fail");
      new FlexNode("edge-1", { config: new NodeConfig("edge", given.spec), connection: { root: "node" }, healthCheck: { command } });`,
      { spec: { distro: "other", files } },
    );
    assert.match(await stack.preview(), /healthCheck.command: "\[secret\]"/);
    await stack.up();
    await stack.exported();
    await stack
      .set({ spec: { distro: "other", files: [...files, { path: "/fail", content: "" }] } })
      .fails(/The script printed/);
    const keyLines = key.split("\n").filter((line) => /^[^-]{20}/.test(line));
    for (const secret of ["the-client-secret", "the-check-password", ...keyLines])
      assertHidden(stack.transcript, secret);
  });

  it("prints the message of an invalid spec alone", async () => {
    const stack = await Stack.create(PROGRAM, { spec: { distro: "gentoo" }, connection: { root: "node" } });
    const output = await stack.fails(/error: NodeConfig "edge" is invalid:\s+distro: /, "preview");
    assert.doesNotMatch(output, /error serializing property|\n +at /);
  });

  it("previews with an unknown address and an unknown CA", async () => {
    const stack = await Stack.create(
      `const later = (name, value) => new pulumi.dynamic.Resource({ create: async (outs) => ({ id: "1", outs: { later: outs.value } }) }, name, { value, later: undefined }).later;
      const config = new NodeConfig("edge", { ...given.spec, contract: { ...given.spec.contract, caCert: later("ca", given.spec.contract.caCert) } });
      new FlexNode("edge-1", { config, connection: { root: later("root", "node") }, labels: { rack: later("rack", "b") } });`,
      { spec: specWith({}) },
    );
    assert.match(await stack.preview(), /Files: \(create\)[^]*labels *: "rack=\[unknown\]"/);
    await stack.up();
    assert.deepEqual(JSON.parse(read(stack.folder, "node/etc/aks-flex-node/config.json")).node.labels, {
      ...contract.labels,
      rack: "b",
    });
  });
});
