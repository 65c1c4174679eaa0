// What can go wrong in a pool's rollout: the change, Azure, its token, and a Node that has drifted.
import assert from "node:assert/strict";
import { DirectStack } from "../support/direct-stack";
import { exists, read, STATE, write } from "../support/files";
import { until } from "../support/processes";
import { Pool, stepOf, vmsAt, withSetting } from "./pool";

describe("a rollout through a pool's instances", () => {
  const pool = new Pool();
  const { attempt, change, during, guests, names, settings, vms } = pool;
  let plane, stack, arm;
  before(async () => {
    await pool.start(DirectStack);
    ({ plane, stack, arm } = pool);
  });
  beforeEach(() => attempt({}).up());
  afterEach(() => {
    arm.onRequest = () => undefined;
    return pool.assertNoTrace();
  });
  after(() => plane.stop());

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
    const before = settings()[2];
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
      [["second", "second", before], { gpu000002: "it is stopped" }],
    );

    stopped.power = "running";
    await stack.up();
    assert.deepEqual([settings(), (await stack.outputs()).current], [Array(3).fill("second"), names()]);
  });

  it("finds by a refresh a Node that has another config, and sends nothing when it is turned off", async () => {
    await plane.kubectl(`annotate node ${names()[1]} --overwrite aks-bootstrap/config=older`);
    const requests = await during(() => attempt({}).up("--refresh"));
    assert.deepEqual(vmsAt(requests, "dry-run"), [vms()[1].id]);
    assert.deepEqual(await during(() => attempt({ ...withSetting("off"), rollout: undefined }).up()), []);
  });
});
