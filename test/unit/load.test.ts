import assert from "node:assert/strict";
import { join } from "node:path";
import { z } from "zod";
import { loadSpec } from "../../core";
import { fieldAt } from "../../core/basics/tree";
import { compileKnown } from "../../core/compile/compile";
import { diskSources } from "../../core/compile/sources";
import { withLayers } from "../../core/compile/stack";
import { specSchema } from "../../core/spec/schema";
import { FIXTURES } from "../support/files";
import { aks, contract, saved } from "../support/specs";

function specOf(...values) {
  const [layers, sources] = [values.map((value) => ({ value, secretPaths: [] })), diskSources()];
  return withLayers(layers, sources, (merged) => compileKnown(merged, sources).spec);
}

/** The path and the default of each field whose default is not an empty list or map. */
function defaultsIn(schema, path: (string | number)[] = []) {
  const isEmpty = typeof schema.default === "object" && Object.keys(schema.default).length === 0;
  return [
    ...("default" in schema && !isEmpty ? [{ path, value: schema.default }] : []),
    ...[...(schema.anyOf ?? []), ...(schema.oneOf ?? [])].flatMap((each) => defaultsIn(each, path)),
    ...Object.entries(schema.properties ?? {}).flatMap(([key, each]) => defaultsIn(each, [...path, key])),
    ...(schema.items ? defaultsIn(schema.items, [...path, 0]) : []),
  ];
}

const nested = ([step, ...rest], value) =>
  step === undefined ? value : step === 0 ? [{ path: "/a", ...nested(rest, value) }] : { [step]: nested(rest, value) };

describe("a loaded spec", () => {
  const hotfix = { path: join(FIXTURES, "formats/channel-v1") };
  const plain = { distro: "ubuntu", imageVersion: "202608.04.0", contract, files: [{ path: "/a", content: "a" }] };
  const SPECS = [
    { ...plain, provisioner: { ...aks, gpu: {} }, hotfix, nspawn: {} },
    { ...plain, provisioner: { kind: "custom" } },
  ];
  const hosted = { delivery: "url", url: "https://hotfixes.example.com/channel" };
  const OTHER = { networkPlugin: "azure", delivery: "delta", machines: ["kube3"] };

  const schema = z.toJSONSchema(specSchema, { io: "output", unrepresentable: "any" });
  for (const { path, value } of defaultsIn(schema)) {
    it(`leaves ${path.join(".")} to the layers beneath it, as its file does through extends`, () => {
      const found = SPECS.find((each) => fieldAt(specOf(each), ...path) !== undefined)!;
      const spec = path.at(-1) === "follow" ? { ...found, hotfix: { ...hotfix, ...hosted } } : found;
      const other = OTHER[path.at(-1)] ?? !value;
      const [file, layer] = [saved(spec), nested(path, other)];
      assert.deepEqual(fieldAt(specOf(layer, loadSpec(file)), ...path), other);
      assert.deepEqual(specOf(layer, loadSpec(file)), specOf(layer, { extends: [file] }));
      assert.deepEqual(specOf(loadSpec(file), layer), specOf({ extends: [file] }, layer));
    });
  }

  it("still overrides the cluster with a default that it spells out, or asks for by null", () => {
    for (const networkPlugin of ["none", null]) {
      const loaded = loadSpec(saved({ ...plain, provisioner: { ...aks, networkPlugin } }));
      assert.equal(specOf({ provisioner: { networkPlugin: "azure" } }, loaded).provisioner.networkPlugin, "none");
    }
  });

  it("takes out a lower layer's kubelet flag, as its file does through extends", () => {
    const file = saved({ ...plain, contract: { ...contract, kubeletFlags: { "cloud-provider": null } } });
    const cluster = { contract: { kubeletFlags: { "--cloud_provider": "external", v: "4" } } };
    assert.deepEqual(specOf(cluster, loadSpec(file)).contract.kubeletFlags, { v: "4" });
    assert.deepEqual(specOf(cluster, loadSpec(file)), specOf(cluster, { extends: [file] }));
  });

  it("keeps a field of another program that has the name of one of ours", () => {
    const cloudConfig = { hotfix: { required: false }, customImage: false };
    assert.deepEqual(loadSpec(saved({ ...plain, cloudConfig })).cloudConfig, cloudConfig);
  });
});
