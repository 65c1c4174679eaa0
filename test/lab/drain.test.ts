// Our drain beside kubectl's, on a real API server. No controller runs, so the pods stay as they are made.
import assert from "node:assert/strict";
import { Api } from "../../cluster/api";
import { drain } from "../../cluster/drain";
import { drainSchema } from "../../core/rollout/drain";
import { ClusterNode } from "../../cluster/node";
import { accessOf } from "../../core/cluster/kubeconfig";
import { exists, scratch, STATE } from "../support/files";
import { DirectStack } from "../support/direct-stack";
import { DEPLOYMENT, IMAGE } from "./cluster";
import { ControlPlane } from "./control-plane";

const ownedBy = (kind: string, name = "owner", controller = true) => ({
  ownerReferences: [{ apiVersion: kind === "Node" ? "v1" : "apps/v1", kind, name, uid: "1", controller }],
});
const EMPTY_DIR = { volumes: [{ name: "scratch", emptyDir: {} }] };

const KINDS = {
  replicated: { metadata: { ...ownedBy("ReplicaSet"), labels: { chosen: "yes" } } },
  stateful: { metadata: ownedBy("StatefulSet") },
  daemon: { metadata: ownedBy("DaemonSet") },
  "daemon-with-data": { metadata: ownedBy("DaemonSet"), spec: EMPTY_DIR },
  "daemon-finished": { metadata: ownedBy("DaemonSet"), phase: "Succeeded" },
  "daemon-orphan": { metadata: ownedBy("DaemonSet", "gone") },
  mirror: { metadata: { annotations: { "kubernetes.io/config.mirror": "1" } }, spec: EMPTY_DIR },
  "with-data": { metadata: ownedBy("ReplicaSet"), spec: EMPTY_DIR },
  "with-data-finished": { spec: EMPTY_DIR, phase: "Failed" },
  bare: {},
  "bare-with-owner": { metadata: ownedBy("ReplicaSet", "owner", false) },
  "bare-finished": { phase: "Succeeded" },
};
const ALL = Object.keys(KINDS);
const NEED_FORCE = ["daemon-orphan", "bare", "bare-with-owner"];
const HARMLESS = ALL.filter((kind) => kind !== "with-data" && !NEED_FORCE.includes(kind));

describe("a drain", () => {
  let plane, api;
  let nodes = 0;
  before(async () => {
    plane = await ControlPlane.start({ controllers: false });
    api = await Api.open(accessOf(plane.kubeconfig()));
    await plane.kubectl("create serviceaccount default");
    await plane.apply({ ...DEPLOYMENT, kind: "DaemonSet", metadata: { name: "owner" } });
  });
  after(() => plane.stop());

  async function nodeWith(kinds: string[], labels = {}) {
    const nodeName = `node-${++nodes}`;
    const pods = kinds.map((kind) => ({
      apiVersion: "v1",
      kind: "Pod",
      metadata: { name: `${nodeName}.${kind}`, labels, ...KINDS[kind].metadata },
      spec: {
        nodeName,
        automountServiceAccountToken: false,
        containers: [{ name: "c", image: IMAGE }],
        ...KINDS[kind].spec,
      },
    }));
    await plane.apply({ apiVersion: "v1", kind: "Node", metadata: { name: nodeName } }, ...pods);
    for (const kind of kinds) {
      const body = { status: { phase: KINDS[kind].phase ?? "Running" } };
      await plane.request(`/api/v1/namespaces/default/pods/${nodeName}.${kind}/status`, { method: "PATCH", body });
    }
    return nodeName;
  }
  const leftOn = async (node: string) =>
    (await plane.pods())
      .filter(({ spec }) => spec.nodeName === node)
      .map(({ metadata }) => metadata.name.split(".")[1])
      .sort();
  const ourDrain = (node: string, options) =>
    drain(new ClusterNode(api, node), drainSchema.parse({ gracePeriodSeconds: 0, ...options }), () => undefined);

  it("cordons a Node that someone else writes to before each of our first twelve tries, and keeps what they wrote", async () => {
    const node = await nodeWith([]);
    let writes = 0;
    plane.gateway.onRequest = async (line) => {
      if (!line.startsWith("PATCH") || writes === 12) return;
      const body = { metadata: { labels: { writes: String(++writes) } } };
      await plane.request(`/api/v1/nodes/${node}`, { method: "PATCH", body });
    };
    await ourDrain(node, {}).finally(() => plane.gateway.reset());
    const { metadata, spec } = await plane.node(node);
    assert.deepEqual([spec.unschedulable, metadata.labels.writes], [true, "12"]);
  });

  const CASES = [
    { kinds: HARMLESS, flags: "--ignore-daemonsets", options: {}, left: 3 },
    {
      kinds: HARMLESS,
      flags: "--ignore-daemonsets=false",
      options: { ignoreDaemonSets: false },
      left: HARMLESS.length,
    },
    { kinds: ALL, flags: "--ignore-daemonsets", options: {}, left: ALL.length },
    { kinds: ALL, flags: "--ignore-daemonsets --force", options: { force: true }, left: ALL.length },
    {
      kinds: ALL,
      flags: "--ignore-daemonsets --delete-emptydir-data",
      options: { deleteEmptyDirData: true },
      left: ALL.length,
    },
    {
      kinds: ALL,
      flags: "--ignore-daemonsets --force --delete-emptydir-data",
      options: { force: true, deleteEmptyDirData: true },
      left: 3,
    },
    {
      kinds: ALL,
      flags: "--pod-selector chosen=yes --disable-eviction",
      options: { podSelector: "chosen=yes", disableEviction: true },
      left: ALL.length - 1,
    },
  ];
  for (const { kinds, flags, options, left } of CASES) {
    it(`takes and refuses the same of ${kinds.length} pods as kubectl drain ${flags}`, async () => {
      const [theirs, ours] = [await nodeWith(kinds), await nodeWith(kinds)];
      const { stderr } = await plane.tryKubectl(`drain ${theirs} --grace-period 0 ${flags}`);
      const refusal = await ourDrain(ours, options).catch(String);
      const namedIn = (text = "") => [...new Set(text.match(/(?<=default\/node-\d+\.)[a-z-]+/g))].sort();
      assert.deepEqual(await leftOn(ours), await leftOn(theirs));
      assert.deepEqual(namedIn(refusal), namedIn(stderr.replace(/^Warning: .*/gm, "")), stderr);
      assert.equal((await leftOn(ours)).length, left);
    });
  }

  it("fails at once on a pod with two budgets", async () => {
    const budget = (name) => ({
      apiVersion: "policy/v1",
      kind: "PodDisruptionBudget",
      metadata: { name },
      spec: { selector: { matchLabels: { budgets: "two" } }, minAvailable: 0 },
    });
    await plane.apply(budget("one"), budget("two"));
    const node = await nodeWith(["stateful"], { budgets: "two" });
    await assert.rejects(
      ourDrain(node, {}),
      /Could not evict the pod default\/node-\d+.stateful: .*more than one PodDisruptionBudget/,
    );
  });

  it("waits for a pod that is stopping, unless its kubelet is silent", async () => {
    const node = await nodeWith(["stateful"]);
    const status = (value) =>
      plane.request(`/api/v1/nodes/${node}/status`, {
        method: "PATCH",
        body: { status: { conditions: [{ type: "Ready", status: value }] } },
      });
    await status("True");
    await assert.rejects(
      ourDrain(node, { gracePeriodSeconds: 1, timeoutSeconds: 3 }),
      /stateful: it is still stopping/,
    );
    await status("Unknown");
    await ourDrain(node, { gracePeriodSeconds: 1, timeoutSeconds: 3 });
  });

  it("works for a folder too, which gets its files back if the Node sends no heartbeat", async () => {
    const node = await nodeWith(["stateful"]);
    const beat = () =>
      plane.request(`/api/v1/nodes/${node}/status`, {
        method: "PATCH",
        body: {
          status: { conditions: [{ type: "Ready", status: "True", lastHeartbeatTime: new Date().toISOString() }] },
        },
      });
    await beat();
    const root = scratch({ "/etc/hostname": `${node.toUpperCase()}\r\n` });
    const stack = await DirectStack.create(
      `const config = new NodeConfig("c", { distro: "ubuntu", files: [{ path: "/a", content: "", onChange: { reboot: true } }] });
      exports.skipped = new FlexNode("n", { config, ...given, drain: { gracePeriodSeconds: 0 } }).skipped;`,
      { connection: { root }, cluster: { kubeconfig: plane.kubeconfig() }, confirmTimeoutSeconds: 3 },
    );
    await stack.fails(/no heartbeat since the change[^]*rolled it back[^]*it still is/);
    assert.deepEqual(
      [exists(root, "a"), await leftOn(node), (await plane.node(node)).spec.unschedulable],
      [false, [], true],
    );

    const beats = setInterval(beat, 500);
    try {
      await stack.set({ confirmTimeoutSeconds: 60 }).up();
      assert.deepEqual([exists(root, "a"), exists(root, STATE, "journal")], [true, false]);
      assert.deepEqual((await stack.outputs()).skipped, ["reboot: systemd is not running here"]);
      await stack.destroy();
    } finally {
      clearInterval(beats);
    }
    assert.deepEqual([exists(root, "a"), (await plane.node(node)).spec.unschedulable], [false, undefined]);
  });
});
