// The benchmarks that need a cluster. `npm run bench` runs this file, and reads the lines that start with `times`.
import assert from "node:assert/strict";
import { join } from "node:path";
import { race } from "../../bench/measure";
import { Api } from "../../cluster/api";
import { drain } from "../../cluster/drain";
import { drainSchema } from "../../core/rollout/drain";
import { ClusterNode } from "../../cluster/node";
import { bootstrapManifests } from "../../core";
import { accessOf } from "../../core/cluster/kubeconfig";
import { read, scratch } from "../support/files";
import { must, until } from "../support/processes";
import { Stack } from "../support/stack";
import { DEPLOYMENT } from "./cluster";
import { ControlPlane } from "./control-plane";
import { KUBERNETES } from "./guest";

const PROGRAM = `
  const files = [{ path: "/etc/ours", content: given.content, onChange: given.onChange }];
  const config = new NodeConfig("edge", { distro: "ubuntu", provisioner: { kind: "custom" }, contract: given.contract, files });
  new FlexFleet("edge", { config, cluster: { kubeconfig: given.kubeconfig }, hosts: given.hosts, ...given.args });`;

const NAMES = ["node-1", "node-2", "node-3"];

describe("benchmarks on three real nodes", () => {
  let plane, hosts, stack;
  before(async () => {
    plane = await ControlPlane.start();
    await plane.apply(...bootstrapManifests(plane.contract.bootstrapToken));
    hosts = await Promise.all(NAMES.map((name) => plane.host(name)));
    stack = await Stack.create(PROGRAM, {
      kubeconfig: plane.kubeconfig(),
      contract: plane.contract,
      content: "",
      hosts: Object.fromEntries(hosts.map((host, index) => [NAMES[index], host.connection])),
      args: { canary: 0, maxUnavailable: 3 },
    });
    await stack.up();
  });
  after(() => plane.stop());

  it("drains 30 pods", async () => {
    const node = new ClusterNode(await Api.open(accessOf(plane.kubeconfig())), NAMES[0]);
    const { template } = DEPLOYMENT.spec;
    // Thirty probes a second would measure the processor.
    const containers = [{ name: "idle", image: template.spec.containers[0].image }];
    const spec = { ...template.spec, nodeSelector: { "kubernetes.io/hostname": NAMES[0] }, containers };
    await plane.apply({ ...DEPLOYMENT, spec: { ...DEPLOYMENT.spec, replicas: 30, template: { ...template, spec } } });
    const refill = async () => {
      await plane.kubectl(`uncordon ${NAMES[0]}`);
      await until("30 pods", async () => (await plane.readyPods()).length === 30);
    };
    const checked = (work) => async () => {
      await work();
      assert.equal((await plane.pods()).filter((pod) => pod.spec.nodeName).length, 0);
    };
    const times = await race(
      { rounds: 3, prepare: refill },
      checked(() => drain(node, drainSchema.parse({}), () => undefined)),
      checked(() => plane.kubectl(`drain ${NAMES[0]}`)),
    );
    console.log(`times drain ${times.join(" ")}`);
    await plane.kubectl("delete deployment web");
    await plane.kubectl(`uncordon ${NAMES[0]}`);
  });

  it("drains, changes and reboots each node in turn", async () => {
    await plane.deploy(3, 2);
    const kubectl = (args: string) => ({
      command: `${join(KUBERNETES, "bin/kubectl")} --kubeconfig ${plane.adminFile} ${args}`,
      delegate_to: "localhost",
      become: false,
    });
    const tasks = [
      kubectl("drain {{ inventory_hostname }} --ignore-daemonsets"),
      { copy: { dest: "/etc/theirs", content: "{{ content }}" } },
      { reboot: {} },
      kubectl("wait --for condition=Ready node/{{ inventory_hostname }}"),
      kubectl("uncordon {{ inventory_hostname }}"),
    ];
    const cwd = scratch({
      "play.json": JSON.stringify([{ hosts: "all", serial: 1, become: true, gather_facts: false, tasks }]),
      inventory: hosts
        .map(
          ({ address }, index) => `${NAMES[index]} ansible_host=${address} ansible_ssh_private_key_file=key${index}\n`,
        )
        .join(""),
      ...Object.fromEntries(hosts.map(({ clientKey }, index) => [`key${index}`, [clientKey.private, 0o600]])),
    });
    const env = {
      ...process.env,
      HOME: cwd,
      LC_ALL: "C.UTF-8",
      ANSIBLE_PIPELINING: "1",
      ANSIBLE_REMOTE_USER: "ops",
      ANSIBLE_PYTHON_INTERPRETER: "/usr/bin/python3",
      ANSIBLE_SSH_ARGS:
        "-F none -oUserKnownHostsFile=known_hosts -oStrictHostKeyChecking=accept-new -oControlMaster=auto -oControlPersist=10s",
    };
    const checked = (path: string, work) => async (round: number) => {
      const before = hosts.map((host) => host.reboots);
      await work(`round ${round}`);
      assert.deepEqual(
        hosts.map((host, index) => [read(host.root, path), host.reboots - before[index]]),
        Array(3).fill([`round ${round}`, 1]),
      );
    };
    const times = await race(
      // An eviction that the budget refuses costs either side five seconds, so single rounds differ widely.
      { rounds: 5, prepare: () => until("the pods", async () => (await plane.readyPods()).length === 3) },
      checked("/etc/ours", (content) => stack.set({ content, onChange: { reboot: true }, args: {} }).up()),
      checked("/etc/theirs", (content) =>
        must("ansible-playbook", ["-i", "inventory", "-e", JSON.stringify({ content }), "play.json"], { cwd, env }),
      ),
    );
    console.log(`times rollout ${times.join(" ")}`);
  });
});
