import assert from "node:assert/strict";
import fc from "fast-check";
import { adoptionPatch, planLabelChange } from "../../cluster/labels";
import { splitTaint } from "../../core/spec/labels";

const nodeWith = (labels, taints: string[]) => ({
  metadata: { labels, annotations: {} },
  spec: { taints: taints.map(splitTaint) },
});
const taintsOf = (node) => node.spec.taints.map(({ key, value, effect }) => `${key}=${value}:${effect}`).sort();

function patched(node, patch) {
  const merged = (name) =>
    Object.fromEntries(
      Object.entries({ ...node.metadata[name], ...patch?.[name] }).filter(([, value]) => value !== null),
    );
  return {
    metadata: { labels: merged("labels"), annotations: merged("annotations") },
    spec: { ...node.spec, ...patch?.spec },
  };
}
const adopted = (node, registered) => patched(node, adoptionPatch(node, registered));
const updated = (node, wanted) => patched(node, planLabelChange(node, wanted).patch);
const NONE = { labels: {}, taints: [] };

describe("a Node's labels and taints", () => {
  const pairs = fc.dictionary(fc.constantFrom("a", "b", "constructor"), fc.constantFrom("1", "2"), {
    noNullPrototype: true,
  });
  const marks = fc.record({
    labels: pairs,
    taints: pairs.map((each) => Object.entries(each).map(([key, value]) => `${key}=${value}:NoSchedule`)),
  });

  it("become ours beneath someone else's, settle at once, and leave only theirs in the end", () => {
    const property = fc.property(marks, fc.array(marks), (theirs, changes) => {
      const start = nodeWith(theirs.labels, theirs.taints);
      let node = adopted(start, NONE);
      for (const wanted of [...changes, NONE]) {
        node = updated(node, wanted);
        assert.deepEqual(node.metadata.labels, { ...wanted.labels, ...theirs.labels });
        const free = wanted.taints.filter(
          (taint) => !start.spec.taints.some(({ key }) => key === splitTaint(taint).key),
        );
        assert.deepEqual(taintsOf(node), [...theirs.taints, ...free].sort());
        assert.equal(planLabelChange(node, wanted).patch, undefined);
      }
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  it("are ours if kubelet registered them for us", () => {
    const registered = { labels: { old: "1" }, taints: ["old=1:NoSchedule"] };
    const node = updated(adopted(nodeWith({ old: "1", theirs: "1" }, registered.taints), registered), NONE);
    assert.deepEqual([node.metadata.labels, taintsOf(node)], [{ theirs: "1" }, []]);
  });

  it("do not get a startup taint back", () => {
    const wanted = { labels: {}, taints: ["node.cilium.io/agent-not-ready=true:NoExecute"] };
    const { patch, skipped } = planLabelChange(adopted(nodeWith({}, []), wanted), wanted);
    assert.deepEqual([patch, skipped], [undefined, [`the taint ${wanted.taints[0]}: someone else has taken it off`]]);
  });

  it("are left alone under a list that this release cannot read", () => {
    const node = { metadata: { annotations: { "aks-bootstrap/managed": '{"version": 2}' } } };
    assert.throws(() => planLabelChange(node, NONE), /from a newer pulumi-aks-bootstrap/);
  });
});
