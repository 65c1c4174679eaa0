// A fleet of two real nodes: what stops a change at the canary, and what changes with no restart.
import assert from "node:assert/strict";
import { DirectStack } from "../support/direct-stack";
import { exists, read } from "../support/files";
import { until } from "../support/processes";
import { inEffect, lastRuns, reboots, setting, startFleet } from "./fleet";

describe("a rollout through two nodes", () => {
  let plane, hosts, stack, given;
  before(async () => ({ plane, hosts, stack, given } = await startFleet(DirectStack, 2)));
  after(() => plane.stop());

  const attempt = (changes) => stack.set({ ...given, ...changes });
  beforeEach(async () => {
    await plane.kubectl("uncordon node-1");
    await attempt({}).up();
    await until("the pods", async () => (await plane.readyPods()).length === 2);
  });

  it("fails at a budget that blocks, naming it and the pod, with no file changed and no cordon left", async () => {
    await plane.kubectl('patch pdb web-budget -p {"spec":{"minAvailable":2}}');
    const [{ metadata, spec }] = await until("the pods", async () => {
      const pods = await plane.readyPods();
      return pods.length === 2 && pods.sort((a, b) => a.spec.nodeName.localeCompare(b.spec.nodeName));
    });
    const files = [...given.files, { path: "/etc/drained", content: "", onChange: { drain: true } }];
    try {
      await attempt({ files, args: { drain: { timeoutSeconds: 3 } } }).fails(
        new RegExp(`not drained within[^]*the pod default/${metadata.name}: The disruption budget web-budget needs 2`),
      );
      assert.ok(!exists(hosts[spec.nodeName === "node-1" ? 0 : 1].root, "/etc/drained"));
      await plane.assertInService(2);
    } finally {
      await plane.kubectl('patch pdb web-budget -p {"spec":{"minAvailable":1}}');
    }
  });

  const LOCK_OUT = { path: "/etc/ssh/sshd_config.d/ours.conf", content: "DenyUsers ops\n" };
  const MISTAKES = {
    "a setting that stops kubelet": {
      changes: () => ({
        contract: {
          ...given.contract,
          kubeletFlags: { ...given.contract.kubeletFlags, "container-runtime-endpoint": "unix:///run/nothing.sock" },
        },
      }),
      message: /kubelet.service: failed after its start|no heartbeat since the change/,
    },
    "a kubelet that runs and never reports, while its Node still shows Ready": {
      changes: () => ({
        contract: {
          ...given.contract,
          kubeletFlags: {
            ...given.contract.kubeletFlags,
            kubeconfig: null,
            "bootstrap-kubeconfig": null,
            "rotate-certificates": false,
            "authentication-token-webhook": false,
            "authorization-mode": "AlwaysAllow",
          },
        },
      }),
      message: /node-1 was not Ready in time: its kubelet has sent no heartbeat since the change/,
    },
    "a setting of sshd that locks us out": {
      changes: () => ({ files: [...given.files, { ...LOCK_OUT, onChange: { drain: true, reload: ["ssh.service"] } }] }),
      message: /Gave up waiting for a new connection to the host: .*rejected the key/,
    },
    "a reboot after which we are locked out": {
      changes: () => ({ files: [setting("bad"), LOCK_OUT], args: { confirmTimeoutSeconds: 25 } }),
      message: /Gave up waiting for the host to come back from its reboot/,
      extraReboots: 2,
    },
  };
  for (const [mistake, { changes, message, extraReboots = 0 }] of Object.entries(MISTAKES)) {
    it(`has the canary undo ${mistake}, and touches no other host`, async () => {
      const observe = async () => [
        await inEffect(hosts),
        read(hosts[0].root, "/etc/default/kubelet"),
        exists(hosts[0].root, LOCK_OUT.path),
        (await lastRuns(hosts)).slice(1),
      ];
      const [before, [canary, ...others]] = [await observe(), reboots(hosts)];
      const output = await attempt({ args: { confirmTimeoutSeconds: 12 }, ...changes() }).fails(message);
      assert.match(output, /everything was restored/);
      assert.deepEqual([await observe(), reboots(hosts)], [before, [canary + extraReboots, ...others]]);
      await plane.assertInService(2);
      assert.equal(await hosts[0].sh("systemctl is-active kubelet"), "active");
    });
  }

  it("changes our labels and taints with no restart of a pod, and leaves someone else's, and their cordon", async () => {
    const before = await plane.containers();
    await plane.kubectl("label node node-1 theirs=yes tier=theirs");
    await plane.kubectl("taint node node-1 theirs=yes:PreferNoSchedule");
    await plane.kubectl("cordon node-1");
    const taints = [...given.contract.taints, "ours:PreferNoSchedule"];
    await attempt({ contract: { ...given.contract, labels: { team: "ml", rack: "b", tier: "ours" }, taints } }).up();
    const marks = async (name) => {
      const { metadata, spec } = await plane.node(name);
      const labels = Object.entries(metadata.labels).filter(([key]) => !key.includes("kubernetes.io/"));
      return [...labels.map((label) => label.join("=")), ...spec.taints.map(({ key }) => `${key}:`)].sort().join(" ");
    };
    const CORDON = "node.kubernetes.io/unschedulable:";
    assert.equal(await marks("node-1"), `${CORDON} ours: rack=b sku: team=ml theirs: theirs=yes tier=theirs`);
    assert.equal(await marks("node-2"), "ours: rack=b sku: team=ml tier=ours");

    await plane.kubectl("label node node-2 rack-");
    assert.equal((await stack.refresh()).match(/differ in the cluster/g)?.length, 1);
    await stack.up();
    assert.equal(await marks("node-2"), "ours: rack=b sku: team=ml tier=ours");
    await attempt({}).up();
    assert.equal(
      await marks("node-1"),
      `example.com/accelerator=a100 ${CORDON} sku: team=ml theirs: theirs=yes tier=theirs`,
    );
    assert.deepEqual(await plane.containers(), before);
  });
});
