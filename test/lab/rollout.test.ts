// A fleet of three real nodes, under a Deployment with a disruption budget.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { exists, read, STATE } from "../support/files";
import { cli, until } from "../support/processes";
import { assertHidden } from "../support/specs";
import { Stack } from "../support/stack";
import { ControlPlane, CREDENTIALS, isReady } from "./control-plane";

const PROGRAM = `
  const cluster = { kubeconfig: given.kubeconfig };
  const { token } = new BootstrapToken("nodes", { cluster });
  const contract = { ...given.contract, bootstrapToken: token };
  const config = new NodeConfig("edge", { distro: "ubuntu", provisioner: { kind: "custom" }, contract, files: given.files });
  const fleet = new FlexFleet("edge", { config, cluster, hosts: given.hosts, ...given.args });
  exports.digests = Object.values(fleet.nodes).map((node) => node.configDigest);`;

const NAMES = ["node-1", "node-2", "node-3"];
/** A boot copies the setting to where it counts, as it does a kernel's command line. */
const AT_BOOT = {
  "/etc/tmpfiles.d/setting.conf": "C /run/setting - - - - /etc/setting\n",
  "/etc/setting": "the image's",
};

describe("a rollout through three nodes", () => {
  let plane, hosts, stack, given;
  before(async () => {
    plane = await ControlPlane.start();
    hosts = await Promise.all(NAMES.map((name) => plane.host(name.toUpperCase(), AT_BOOT)));
    given = {
      kubeconfig: plane.kubeconfig(),
      contract: plane.contract,
      files: [],
      hosts: Object.fromEntries(hosts.map((host, index) => [`host-${index}`, host.connection])),
      args: {},
    };
    stack = await Stack.create(PROGRAM, { ...given, args: { canary: 0, maxUnavailable: 3 } });
    await stack.up();
    await plane.assertInService(3);
    await plane.deploy(3, 2);
  });
  after(() => plane.stop());

  /** Each test says all that it changes, and starts from whatever the others have left on the hosts. */
  const change = (changes) => {
    given = { ...given, ...changes };
    return stack.set(given);
  };
  const attempt = (changes) => stack.set({ ...given, ...changes });
  const setting = (content: string) => ({ path: "/etc/setting", content, onChange: { reboot: true } });
  const inEffect = () => Promise.all(hosts.map((host) => host.sh("cat /run/setting")));
  const reboots = () => hosts.map((host) => host.reboots);
  const lastRuns = () => Promise.all(hosts.map((host) => host.sh(`stat -c %y ${STATE}/status`)));

  /** The fewest ready pods, and the most Nodes out of service, that were seen during `work`. */
  async function sampled(work: () => Promise<unknown>) {
    await until("the pods", async () => (await plane.readyPods()).length === 3);
    const seen = { fewestPods: 3, mostOut: 0 };
    let isDone = false;
    const running = work().finally(() => (isDone = true));
    for (running.catch(() => undefined); !isDone; await sleep(100)) {
      const out = (await plane.nodes()).filter((node) => node.spec.unschedulable || !isReady(node));
      seen.mostOut = Math.max(seen.mostOut, out.length);
      seen.fewestPods = Math.min(seen.fewestPods, (await plane.readyPods()).length);
    }
    await running;
    return seen;
  }

  it("reboots one node at a time, only once it has no pod, and stays within the budget", async () => {
    const before = reboots();
    // The check passes only after the reboot.
    const healthCheck = { command: "cmp /etc/setting /run/setting" };
    const podsAtReboot = Promise.all(
      hosts.map(async (host, index) => {
        await until("the change", () => read(host.root, "/etc/setting") === "new", 500);
        return (await plane.pods()).filter(({ spec }) => spec.nodeName === NAMES[index]).length;
      }),
    );
    let output;
    const seen = await sampled(
      async () => (output = await change({ files: [setting("new")], args: { healthCheck } }).up()),
    );
    assert.deepEqual([seen, await podsAtReboot], [{ fewestPods: 2, mostOut: 1 }, [0, 0, 0]]);
    assert.deepEqual([await inEffect(), reboots()], [["new", "new", "new"], before.map((count) => count + 1)]);
    assert.match(
      output,
      /"edge-host-0": draining the Node node-1[^]*waiting for the host to come back from its reboot/,
    );
    await plane.assertInService(3);
    assert.ok(hosts.every((host) => !exists(host.root, STATE, "journal") && !exists(host.root, STATE, "rebooted")));

    const { nodes } = JSON.parse((await cli(["status", "--kubeconfig", plane.adminFile, "--json"])).stdout);
    assert.deepEqual(
      nodes.map(({ config }) => config),
      (await stack.outputs()).digests,
    );
  });

  it("fails at a budget that blocks, naming it and the pod, with no file changed and no cordon left", async () => {
    await plane.kubectl('patch pdb web-budget -p {"spec":{"minAvailable":3}}');
    const [{ metadata, spec }] = await until("the pods", async () => {
      const pods = await plane.readyPods();
      return pods.length === 3 && pods.sort((a, b) => a.spec.nodeName.localeCompare(b.spec.nodeName));
    });
    const files = [...given.files, { path: "/etc/drained", content: "", onChange: { drain: true } }];
    try {
      await attempt({ files, args: { drain: { timeoutSeconds: 3 } } }).fails(
        new RegExp(`not drained within[^]*the pod default/${metadata.name}: The disruption budget web-budget needs 3`),
      );
      assert.ok(!exists(hosts[NAMES.indexOf(spec.nodeName)].root, "/etc/drained"));
      await plane.assertInService(3);
    } finally {
      await plane.kubectl('patch pdb web-budget -p {"spec":{"minAvailable":2}}');
      await attempt({}).up();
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
        await inEffect(),
        read(hosts[0].root, "/etc/default/kubelet"),
        exists(hosts[0].root, LOCK_OUT.path),
        (await lastRuns()).slice(1),
      ];
      const [before, [canary, ...others]] = [await observe(), reboots()];
      const output = await attempt({ args: { confirmTimeoutSeconds: 12 }, ...changes() }).fails(message);
      assert.match(output, /everything was restored/);
      assert.deepEqual([await observe(), reboots()], [before, [canary + extraReboots, ...others]]);
      await plane.assertInService(3);
      assert.equal(await hosts[0].sh("systemctl is-active kubelet"), "active");
    });
  }

  it("changes our labels and taints with no restart of a pod, and leaves someone else's, and their cordon", async () => {
    await until("the pods", async () => (await plane.readyPods()).length === 3);
    const pods = async () =>
      (await plane.pods()).map(({ metadata, status }) => [metadata.uid, status.containerStatuses[0].containerID]);
    const before = await pods();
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
    await stack.refresh();
    assert.equal((await stack.preview()).match(/differ in the cluster/g)?.length, 1);
    await attempt({}).up();
    assert.equal(
      await marks("node-1"),
      `example.com/accelerator=a100 ${CORDON} sku: team=ml theirs: theirs=yes tier=theirs`,
    );
    assert.deepEqual(await pods(), before);
    await plane.kubectl("uncordon node-1");
  });

  it("opens no connection in a preview, touches no host for a new credential, and shows neither", async () => {
    await attempt({}).up();
    const [runs, requests] = [await lastRuns(), plane.gateway.requests.length];
    await attempt({ files: [setting("previewed")] }).preview();
    assert.equal(plane.gateway.requests.length, requests);
    await change({ kubeconfig: plane.kubeconfig(CREDENTIALS[1]) }).up();
    assert.deepEqual(await lastRuns(), runs);
    await stack.assertNoChange();
    await stack.exported();
    const { bootstrapToken } = JSON.parse(
      await hosts[0].sh(
        "python3 -c 'import json, yaml; print(json.dumps(yaml.safe_load(open(\"/etc/aks-bootstrap/bootstrap.yaml\"))))'",
      ),
    );
    for (const secret of [...CREDENTIALS, bootstrapToken.slice(7)]) assertHidden(stack.transcript, secret);
  });

  describe("and then a removal", () => {
    it("takes out one at a time two hosts that do not depend on each other, and deletes their Nodes", async () => {
      await change({ files: [], args: {} }).up();
      const seen = await sampled(() => attempt({ hosts: { "host-1": given.hosts["host-1"] } }).up());
      assert.deepEqual([seen.mostOut, seen.fewestPods >= 2], [1, true]);
      assert.deepEqual(
        (await plane.nodes()).map(({ metadata }) => metadata.name),
        ["node-2"],
      );
      assert.equal((await hosts[0].run("pgrep -x kubelet")).code, 1);
    });
  });
});
