// A pool's running instances: the real engine and Azure's real SDK, a stand-in for Azure, and real guests.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { gunzipSync } from "node:zlib";
import { bootstrapManifests } from "../../core";
import { SIGNATURE } from "../stand-ins/arm";
import { POOL } from "../support/azure";
import { exists, read, STATE, write } from "../support/files";
import { image, Repo, script } from "../support/hotfixes";
import { SCRIPTS } from "../support/node";
import { cli, until } from "../support/processes";
import { RELEASE } from "../support/release";
import { simulateRollout } from "../support/simulation";
import { assertHidden, sample, TOKEN_SECRET } from "../support/specs";
import { Stack } from "../support/stack";
import { azureFor, HANDLER } from "./azure";
import { ControlPlane, CREDENTIALS } from "./control-plane";
import { Guest } from "./guest";

const PROGRAM = `
  const files = given.files.map((file) => file.isSecret ? { path: file.path, content: pulumi.secret(file.content) } : file);
  const config = new NodeConfig("gpu", { distro: "ubuntu", ...given.spec, files });
  const cluster = given.kubeconfig && { kubeconfig: given.kubeconfig };
  const { current, behind, configDigest } = new NodePool("gpu", { ...given.pool, config, cluster, rollout: given.rollout });
  Object.assign(exports, { current, behind, configDigest });`;

const PASSWORD = "the-files-password";
const SECRET_FILE = { path: "/etc/password", content: PASSWORD, isSecret: true };
const setting = (content: string, onChange = undefined) => ({ path: "/etc/setting", content, onChange });

/** Which of the applier's steps a command starts, if any. */
function stepOf({ kind, body }) {
  const parts = kind === "PUT command" ? body.properties.protectedParameters.slice(1) : [];
  const input = parts.length > 0 && gunzipSync(Buffer.from(parts.map(({ value }) => value).join(""), "base64"));
  return input ? (/^set -- ([a-z-]+) /m.exec(input.toString())?.[1] ?? "probe") : undefined;
}

describe("a rollout through a pool's instances", () => {
  let plane, stack, arm, given;
  before(async () => {
    plane = await ControlPlane.start();
    await plane.apply(...bootstrapManifests(plane.contract.bootstrapToken));
    given = {
      kubeconfig: plane.kubeconfig(),
      spec: { contract: plane.contract },
      files: [
        SECRET_FILE,
        setting("first"),
        { path: "/etc/leaving/file", content: "" },
        { path: "/etc/motd", content: "ours" },
      ],
      pool: POOL,
      rollout: { maxUnavailable: 2 },
    };
    stack = await Stack.create(PROGRAM, given);
    arm = await azureFor(stack, async (name, tree) => {
      const guest = plane.guest(name, { ...image(), "/etc/motd": "the image's", ...tree });
      await (await guest.withNetworkSysctls().boot()).sh("ctr -n k8s.io images import /lab/image.tar");
      return guest;
    });
    assert.match(await stack.up(), /waiting for Azure to provision gpu000000/);
    await plane.deploy(3, 2);
    await plane.assertInService(3);
  });
  after(() => plane.stop());

  afterEach("no command is left, and no secret has shown", async () => {
    arm.onRequest = () => undefined;
    const sent = arm.requests.map(({ body }) =>
      JSON.stringify({ ...body?.properties, protectedParameters: undefined }),
    );
    const kept = await onEach(`cat $(find ${HANDLER} -type f) /dev/null`);
    await stack.exported();
    const all = [...sent, ...arm.views, ...kept, stack.transcript].join();
    for (const secret of [PASSWORD, TOKEN_SECRET, SIGNATURE, CREDENTIALS[0]]) assertHidden(all, secret);
    assert.doesNotMatch(all, /H4sIAAAA/, "nor has anything that was only packed");
    assert.deepEqual(
      vms().filter(({ command }) => command),
      [],
    );
  });

  const change = (changes) => stack.set((given = { ...given, ...changes }));
  const attempt = (changes) => stack.set({ ...given, ...changes });
  const withSetting = (...args) => ({ files: [SECRET_FILE, setting(...args)] });
  const vms = () => [...arm.vms.values()];
  const guests = () => vms().map(({ machine }) => machine.guest);
  const names = () => vms().map(({ name }) => name.toLowerCase());
  const onEach = (command: string) => Promise.all(guests().map((guest) => guest.sh(command)));
  const settings = () => guests().map(({ root }) => read(root, "/etc/setting"));
  /** The requests that `work` causes. */
  async function during(work: () => Promise<unknown>) {
    const start = arm.requests.length;
    await work();
    return arm.requests.slice(start);
  }
  const vmsAt = (requests, step: string) => requests.filter((request) => stepOf(request) === step).map(({ vm }) => vm);
  async function remove(id: string) {
    const { name } = arm.vms.get(id);
    await arm.delete(id);
    await plane.kubectl(`delete node ${name.toLowerCase()}`);
    await plane.kubectl(`delete pod --force --field-selector spec.nodeName=${name.toLowerCase()}`);
  }

  it("brings a hotfix, a sysctl and a label in place, gives back what has left, and matches a later instance", async () => {
    const pods = async () =>
      (await plane.pods()).map(({ metadata, status }) => [metadata.uid, status.containerStatuses[0].containerID]);
    const before = await pods();
    const repo = new Repo().fix("fixed", "cse_config.sh");
    const version = await repo.build();
    const contract = { ...plane.contract, labels: { team: "ml", rack: "b" } };
    const spec = repo.spec({ delivery: "delta" }, { contract, sysctls: { "net.ipv4.tcp_fin_timeout": 17 } });
    const requests = await during(() => change({ spec, ...withSetting("first") }).up());

    assert.deepEqual(await onEach("cat /proc/sys/net/ipv4/tcp_fin_timeout"), ["17", "17", "17"]);
    for (const { root, reboots } of guests()) {
      assert.equal(read(root, SCRIPTS, "provision_configs.sh"), script("cse_config.sh", "fixed"));
      assert.deepEqual([read(root, "/etc/motd"), exists(root, "/etc/leaving"), reboots], ["the image's", false, 0]);
    }
    for (const { metadata } of await plane.nodes())
      assert.deepEqual([metadata.labels.rack, metadata.labels["example.com/accelerator"]], ["b", undefined]);
    assert.deepEqual(await pods(), before);
    const order = requests.filter((request) => /apply|confirm/.test(stepOf(request))).map(stepOf);
    assert.deepEqual([order.slice(0, 3), order.length], [["apply", "confirm", "apply"], 6]);
    const { current, behind, configDigest } = await stack.outputs();
    assert.deepEqual([current, behind], [names(), {}]);
    assert.deepEqual(await during(() => stack.up("--refresh", "--expect-no-changes")), []);

    const { vm: fourth, booted } = arm.add();
    await booted;
    const paths = `/etc/{aks-bootstrap,default/kubelet,kubernetes,motd,password,setting,sysctl.d,systemd/system/kubelet*} ${SCRIPTS}`;
    const trees = await onEach(
      `find ${paths} -type f | sort | while read -r f; do stat -c '%a %u %n' $f; sha256sum <$f; done`,
    );
    assert.deepEqual(new Set(trees), new Set([trees[3]]));
    await until("its Node", async () => (await plane.node("gpu000003"))?.metadata.annotations["aks-bootstrap/config"]);
    const { nodes } = JSON.parse((await cli(["status", "--kubeconfig", plane.adminFile, "--json"])).stdout);
    assert.deepEqual(
      nodes.map(({ config, hotfix }) => [config, hotfix]),
      Array(4).fill([configDigest, version]),
    );
    await remove(fourth.id);
  });

  it("rolls a bad change back on the canary, reaches no other, and shows a long output with its secrets masked", async () => {
    const before = settings();
    const command = "env >/check-env; head -c 2900 /dev/urandom | base64; cat /etc/password; false";
    let output;
    const requests = await during(async () => {
      output = await attempt({ ...withSetting("bad"), rollout: { healthCheck: { command } } }).fails(
        /failed on the instance gpu000000[^]*everything was restored[^]*new instances get this change[^]*To go back/,
      );
    });
    assert.match(output, /\n\s*\[secret\]/);
    assert.deepEqual([settings(), vmsAt(requests, "apply")], [before, ["0"]]);
    const pieces = requests.filter((request) => request.kind === "PUT command" && !stepOf(request));
    assert.ok(pieces.length > 0, "the report took more than one command");
    assert.doesNotMatch(read(guests()[0].root, "check-env"), /AKS_BOOTSTRAP_(INPUT|PAD)/);
    await attempt({}).up();
    await plane.assertInService(3);
  });

  it("finishes although Azure throttles it and kills each of its commands, one of them inside the transaction", async () => {
    const [{ machine }] = vms();
    const { throttled } = Object.assign(arm, { isContested: true });
    const struck = [];
    const { execute } = machine;
    const runs = new Set();
    // A bash that waits keeps each run going until the kill has landed.
    write(machine.guest.root, {
      "/usr/local/bin/gzip": [
        '#!/bin/bash\n[[ $1 == -d ]] || { touch /ending; while [[ -e /hold ]]; do sleep 0.05; done; }\nexec /bin/gzip "$@"\n',
        0o755,
      ],
    });
    machine.execute = async (properties) => {
      const run = /^set -- (\w+)/m.exec(properties.source.script)![1];
      if (runs.has(run)) return execute.call(machine, properties);
      runs.add(run);
      const step = stepOf({ kind: "PUT command", body: { properties } });
      await machine.guest.sh("rm -f /ending /checking; touch /hold");
      const running = execute.call(machine, properties);
      await until("the step", () => exists(machine.guest.root, step === "apply" ? "checking" : "ending"));
      if (await machine.kill()) struck.push(step);
      await machine.guest.sh("rm /hold");
      return running;
    };
    const healthCheck = { command: "touch /checking; while [ -e /hold ]; do sleep 0.05; done" };
    try {
      await change({ ...withSetting("killed"), rollout: { maxUnavailable: 2, healthCheck } }).up();
    } finally {
      delete machine.execute;
      await machine.guest.sh("rm /usr/local/bin/gzip");
    }
    assert.ok(arm.throttled > throttled);
    assert.deepEqual(struck, ["dry-run", "probe", "dry-run", "apply", "probe", "confirm"]);
    assert.deepEqual([settings(), exists(machine.guest.root, STATE, "journal")], [Array(3).fill("killed"), false]);
  });

  it("goes on after its token has expired in mid-change, skips what is done, and catches up a stopped instance", async () => {
    const stopped = arm.vms.get("2");
    stopped.power = "deallocated";
    arm.onRequest = (request) => request.vm === "1" && stepOf(request) === "apply" && arm.expireTokens();
    await change({ ...withSetting("second"), rollout: {} }).fails(/instance gpu000001[^]*access token has expired/);
    arm.onRequest = () => undefined;

    let output;
    const requests = await during(async () => (output = await stack.up()));
    assert.deepEqual(new Set(requests.flatMap(({ vm }) => vm ?? [])), new Set(["1"]));
    assert.match(output, /undoing an earlier change[^]*gpu000002: it is stopped/);
    assert.deepEqual(
      [settings(), (await stack.outputs()).behind],
      [["second", "second", "killed"], { gpu000002: "it is stopped" }],
    );

    stopped.power = "running";
    await stack.up();
    assert.deepEqual([settings(), (await stack.outputs()).current], [Array(3).fill("second"), names()]);
  });

  it("drains and reboots, takes an instance that is deleted for no failure, and catches one that appears", async () => {
    const oldModel = arm.vms.get("0").model;
    arm.onRequest = async (request) => {
      if (request.vm !== "0" || stepOf(request) !== "apply") return;
      await remove("0");
      arm.add(oldModel);
    };
    const rollout = { maxUnavailable: 1, confirmTimeoutSeconds: 60 };
    const output = await change({ ...withSetting("rebooted", { reboot: true }), rollout }).up();
    assert.match(output, /gpu000000: it is gone, so it is left out/);
    assert.deepEqual(
      [settings(), guests().map(({ reboots }) => reboots), (await stack.outputs()).current],
      [Array(3).fill("rebooted"), [1, 1, 1], names()],
    );
    await plane.assertInService(3);
  });

  it("reimages nothing unless it is asked to, and then keeps a Deployment within its budget", async () => {
    const pool = { ...given.pool, image: "/galleries/g/images/newer" };
    change({ pool, spec: { ...given.spec, cloudConfig: { runcmd: ["touch /from-cloud-config"] } } });
    assert.match(await stack.preview(), /running instances will not get the changed image, cloudConfig/);
    await stack.up();
    assert.deepEqual(
      arm.requests.filter(({ kind }) => /upgrade|reimage/.test(kind)),
      [],
    );
    const { current, behind } = await stack.outputs();
    assert.deepEqual([current, behind[names()[0]]], [[], "only a reimage can bring it the changed image, cloudConfig"]);

    const check = (command: string) => ({ rollout: { reimage: true, healthCheck: { command } } });
    const preview = await attempt(check("true")).preview();
    assert.match(preview, /will be drained and reimaged, for the changed image, cloudC/);
    assert.match(
      preview,
      /impact: NodePool "gpu": reimages the OS disk on the running instances, 1 at a time; drains each/,
    );
    await until("the pods", async () => (await plane.readyPods()).length === 3);
    const seen = { fewestPods: 3, mostOut: 0 };
    let isDone = false;
    const work = (async () => {
      await change(check("false")).fails(/health check ended with exit code 1[^]*it still is/);
      // The cordon then counts as someone else's, so only the state knows of the failure.
      await plane.kubectl(`annotate node ${names()[0]} aks-bootstrap/cordoned-`);
      await stack.fails(/health check ended with exit code 1/);
      await plane.kubectl(`uncordon ${names()[0]}`);
      assert.deepEqual(await onEach("cat /etc/image"), [pool.image, POOL.image, POOL.image]);
      await change(check("test -e /from-cloud-config")).up();
    })().finally(() => (isDone = true));
    for (work.catch(() => undefined); !isDone; await sleep(200)) {
      seen.mostOut = Math.max(seen.mostOut, (await plane.nodes()).filter(({ spec }) => spec.unschedulable).length);
      seen.fewestPods = Math.min(seen.fewestPods, (await plane.readyPods()).length);
    }
    await work;
    assert.deepEqual(seen, { fewestPods: 2, mostOut: 1 });
    assert.deepEqual(
      [await onEach("cat /etc/image"), (await stack.outputs()).current],
      [Array(3).fill(pool.image), names()],
    );
    assert.equal(arm.requests.filter(({ kind }) => kind === "reimage").length, 3);
    await plane.assertInService(3);
  });

  it("finds by a refresh a Node that has another config, and sends nothing when it is turned off", async () => {
    await plane.kubectl(`annotate node ${names()[1]} --overwrite aks-bootstrap/config=older`);
    const requests = await during(() => attempt({}).up("--refresh"));
    assert.deepEqual(vmsAt(requests, "dry-run"), [vms()[1].id]);
    assert.deepEqual(await during(() => attempt({ ...withSetting("off"), rollout: undefined }).up()), []);
  });
});

describe("a rollout to an instance that booted with the first release's custom data, with no cluster", () => {
  after(Guest.stopAll);

  it("changes it, says what it cannot give back, and sends nothing when the pool is destroyed", async () => {
    const { files, nspawn: _nspawn, ...spec } = sample;
    const pool = { ...POOL, capacity: 1 };
    const stack = await Stack.create(PROGRAM, { spec, files: [...files, setting("new")], pool, rollout: {} });
    const released = { "/var/lib/cloud/seed/nocloud/user-data": Buffer.from(read(RELEASE, "boothook.b64"), "base64") };
    const arm = await azureFor(stack, (_name, tree) => new Guest({ ...tree, ...released }).boot());
    assert.match(await stack.up(), /gpu000000: its custom data is from an earlier release/);
    const { guest } = arm.vms.get("0")!.machine;
    assert.deepEqual([read(guest.root, "/etc/setting"), (await stack.outputs()).current], ["new", ["gpu000000"]]);
    await stack.set({ files }).up();
    await guest.reboot();
    assert.ok(!exists(guest.root, "/etc/setting"));
    const { length } = arm.requests;
    await stack.destroy();
    assert.equal(arm.requests.length, length);
  });
});

describe("a simulated rollout through 1,000 instances, under Azure's throttles", () => {
  it("misses none, holds its waves, and never uses up the subscription's writes", async () => {
    const { changes, mostAtOnce, afterCanary, status, throttled } = await simulateRollout(1000, "10%");
    assert.deepEqual([changes.length, new Set(changes).size, Object.keys(status.visited).length], [1000, 1000, 1000]);
    assert.deepEqual([mostAtOnce, afterCanary, status.waiting], [100, 1, {}]);
    assert.equal(throttled, 0);
  });
});
