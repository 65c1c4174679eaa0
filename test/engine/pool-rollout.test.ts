// What a preview says of a pool's `rollout`. The lab has the rollouts themselves.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { POOL } from "../support/azure";
import { Repo } from "../support/hotfixes";
import { assertHidden, contract } from "../support/specs";
import { DirectStack } from "../support/direct-stack";
import { Stack } from "../support/stack";

const PROGRAM = `
  const config = new NodeConfig("gpu", { distro: "ubuntu", ...given.spec });
  const rollout = given.rollout && { ...given.rollout, healthCheck: { command: pulumi.secret("the-secret-check") } };
  new NodePool("gpu", { ...given.pool, config, rollout, cluster: given.cluster });`;

const cluster = { kubeconfig: 'clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}]\n' };

describe("the arguments for a pool's rollout", () => {
  const given = (changes, kind = DirectStack) =>
    kind.create(PROGRAM, { pool: POOL, spec: { contract }, rollout: {}, ...changes });

  it("show in a preview as one resource, with a warning of what needs a cluster", async () => {
    const diff = await (await given({ rollout: { maxUnavailable: "10%", drain: {} } }, Stack)).preview();
    assert.equal(diff.match(/aks-bootstrap:Instances: \(create\)/g)?.length, 1);
    for (const line of [
      /maxUnavailable *: "10%"/,
      /rollout.drain: has no effect/,
      /cluster: is not set, so the rollout/,
    ])
      assert.match(diff, line);
    assertHidden(diff, "the-secret-check");
  });

  it("warn of reimages when they are turned on for a pool that exists", async () => {
    const existing = await given({ rollout: undefined });
    await existing.up();
    const diff = await existing.set({ rollout: { reimage: true }, cluster }).preview();
    assert.match(diff, /any running instances that booted with another image .* will be drained and reimaged/);
    assert.match(diff, /impact: NodePool "gpu": may .*reimage the OS disk on .*; may drain each Node first/);
  });

  const named = { contract: { ...contract, kubeletFlags: { "hostname-override": "one" } } };
  for (const [changes, message] of [
    [{ rollout: { reimage: true } }, /rollout.reimage: needs cluster/],
    [{ rollout: { maxUnavailable: "0%" } }, /rollout.maxUnavailable: must be a whole number above 0/],
    [{ rollout: { canaries: 1 } }, /rollout.canaries: .*canary/],
    [{ spec: named, cluster }, /the config must not name the Node/],
  ]) {
    it(`are refused before the model changes: ${message.source}`, async () => {
      const stack = await given(changes);
      await stack.fails(message);
      assert.deepEqual(stack.azure.calls, []);
    });
  }

  it("are refused in the preview when the plan is too large to send, although its custom data fits", async () => {
    const repo = new Repo().fix(randomBytes(270_000).toString("base64"), "cse_config.sh");
    await repo.build();
    const spec = repo.spec({ delivery: "url", url: "https://hotfixes.example.com" });
    await (
      await given({ spec })
    ).fails(/rollout: cannot send this config, which packs to \d{3},\d{3} characters/, "preview");
  });
});
