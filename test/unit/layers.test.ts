import assert from "node:assert/strict";
import { join } from "node:path";
import fc from "fast-check";
import { stringify } from "yaml";
import { listingOf } from "../../core/preview/listing";
import { loadSpec } from "../../core";
import { UNKNOWN } from "../../core/basics/marks";
import { compile } from "../../core/compile/compile";
import { compileWithSecrets } from "../../core/compile/masked";
import { diskSources } from "../../core/compile/sources";
import { mergeLayers } from "../../core/spec/layers";
import { scratch } from "../support/files";
import { contract, filesOf, flex, refusal, sample, SAMPLE_FILE } from "../support/specs";

const plain = (value) => ({ value, secretPaths: [] });
const merged = (...values) => mergeLayers(values.map(plain)).value;
const saved = (tree) =>
  scratch(
    Object.fromEntries(
      Object.entries(tree).map(([name, value]) => [name, typeof value === "string" ? value : stringify(value)]),
    ),
  );
const load = (tree) => loadSpec(join(saved(tree), "top.yaml"));

describe("layers", () => {
  it("merge maps by key, files by path and units by name, and add other lists up", () => {
    const lower = {
      sysctls: { a: 1, b: 1 },
      kernelModules: ["one"],
      files: [
        { path: "/a", source: "a", owner: "app" },
        { path: "/b", content: "b" },
      ],
      units: [{ name: "a.service", content: "a", dropIns: { "10-a": "lower", "20-b": "lower" } }],
      contract: { kubeletFlags: { "--max-pods": 1 } },
    };
    const upper = {
      sysctls: { b: 2 },
      kernelModules: ["two"],
      files: [{ path: "/a", content: "upper" }],
      units: [{ name: "a.service", enabled: true, dropIns: [{ name: "20-b.conf", content: "upper" }] }],
      contract: { kubeletFlags: { max_pods: 2 } },
    };
    assert.deepEqual(merged(lower, upper), {
      sysctls: { a: 1, b: 2 },
      kernelModules: ["one", "two"],
      files: [
        { path: "/a", content: "upper", owner: "app" },
        { path: "/b", content: "b" },
      ],
      units: [
        {
          name: "a.service",
          content: "a",
          enabled: true,
          dropIns: [
            { name: "10-a", content: "lower" },
            { name: "20-b.conf", content: "upper" },
          ],
        },
      ],
      contract: { kubeletFlags: { max_pods: 2 } },
    });
  });

  it("take out, with null, what a lower layer or a default has set", () => {
    const spec = load({
      "top.yaml": `extends: [${SAMPLE_FILE}]\nnspawn: null\nfiles:\n  - {path: /etc/sysctl.d/90-gpu.conf, content: null}
contract:\n  taints: ~\n  labels: {team: null}\n  kubeletFlags: {cluster-domain: null}\n`,
    });
    assert.deepEqual(
      [
        spec.nspawn,
        spec.files,
        spec.contract!.taints,
        "team" in spec.contract!.labels,
        spec.contract!.omittedKubeletFlags,
      ],
      [undefined, [], [], false, ["cluster-domain"]],
    );
  });

  it("take out a file that came from a source, and one spelling of a sysctl for another", () =>
    assert.deepEqual(
      merged(
        { files: [{ path: "/a", source: "a" }], sysctls: { "net/a": 1 } },
        { files: [{ path: "/a", content: null }], sysctls: { "net.a": 2 } },
      ),
      { files: [], sysctls: { "net.a": 2 } },
    ));

  it("merge a cloud-config that is a map, even a loaded one, and read it as cloud-init would", () => {
    const base = load({
      "top.yaml":
        "distro: other\ncloudConfig:\n  users: [{lock_passwd: no, sudo: null, name: 'no'}]\n  groups: [{ops: }]\n  size: 2_000\n  gone: 1\n",
    });
    assert.deepEqual(merged(base, { cloudConfig: { runcmd: ["a"], gone: null } }).cloudConfig, {
      users: [{ lock_passwd: false, sudo: null, name: "no" }],
      groups: [{ ops: null }],
      size: 2000,
      runcmd: ["a"],
    });
  });

  it("are unknown, and not invalid, while it is unknown which file one adds to", () => {
    const stack = [
      { distro: "other", files: [{ path: UNKNOWN, content: "a" }] },
      { files: [{ path: UNKNOWN, permissions: "0600" }] },
    ];
    assert.equal(compileWithSecrets(stack.map(plain), diskSources()), undefined);
  });

  it("start afresh with a provisioner of another kind", () =>
    assert.deepEqual(merged({ provisioner: { kind: "custom", startKubelet: false } }, { provisioner: flex }), {
      provisioner: flex,
    }));

  it("find each file's paths from its own folder, and count a shared base once", () => {
    const spec = load({
      "top.yaml": { extends: ["a/a.yaml", "b.yaml"] },
      "a/a.yaml": { extends: ["../base.yaml"], sysctls: { "vm.a": 2 }, files: [{ path: "/a", source: "text" }] },
      "a/text": "beside a",
      "b.yaml": { extends: ["base.yaml"] },
      "base.yaml": { distro: "ubuntu", sysctls: { "vm.a": 1 }, kernelModules: ["once"] },
    });
    assert.deepEqual(
      [spec.sysctls, spec.kernelModules, "extends" in spec, filesOf(spec)["/a"].content],
      [{ "vm.a": "2" }, ["once"], false, "beside a"],
    );
  });

  it("name the file and the line that set a bad value, by that file's own path to it", () => {
    const message = refusal(() =>
      load({
        "base.yaml":
          "distro: ubuntu\nfiles:\n  - {path: /a, content: a}\n  - path: /b\n    content: b\n    permissions: '9'\n",
        "top.yaml": "extends: [base.yaml]\nfiles:\n  - {path: /b, content: upper}\n  - {path: relative, content: c}\n",
      }),
    );
    assert.deepEqual(message.match(/\w+.yaml:\d+: \S+/g), [
      "base.yaml:6: files[1].permissions:",
      "top.yaml:4: files[1].path:",
    ]);
  });

  for (const [what, [tree, message]] of Object.entries({
    "a missing file": [
      { "top.yaml": "distro: other\nextends: [gone.yaml]" },
      /top.yaml:2: extends\[0\]: .*gone.yaml: cannot be read/,
    ],
    "a null for a file that is not there": [
      { "top.yaml": { extends: [SAMPLE_FILE], files: [{ path: "/typo", content: null }] } },
      /files\[0\]: needs content or source/,
    ],
    "a switch as a sysctl": [{ "top.yaml": "distro: other\nsysctls: {net.a: true}" }, /write 1 or 0/],
    "a kubelet setting that is left empty": [
      { "top.yaml": `extends: [${SAMPLE_FILE}]\ncontract: {kubeletConfig: {evictionHard: {pid.available: }}}` },
      /contract.kubeletConfig/,
    ],
    "a cycle": [{ "top.yaml": "extends: [a.yaml]", "a.yaml": "extends: [top.yaml]" }, /extends\[0\]: leads back/],
    "one name that is no list": [{ "top.yaml": "extends: a.yaml" }, /top.yaml:1: extends: must be a list/],
    "a base that is no map": [{ "top.yaml": "extends: [a.yaml]", "a.yaml": "- a" }, /a.yaml must hold a map/],
    "a base that is no YAML": [
      { "top.yaml": "extends: [a.yaml]", "a.yaml": "a: b\nc: [" },
      /a.yaml:2: is not valid YAML/,
    ],
    "a path twice in one layer": [
      { "top.yaml": { extends: [SAMPLE_FILE], files: [sample.files[0], sample.files[0]] } },
      /top.yaml:\d+: files\[1\].path: .* is also written/,
    ],
  })) {
    it(`refuse ${what}`, () =>
      assert.match(
        refusal(() => load(tree)),
        message,
      ));
  }

  describe("whatever they hold", () => {
    const some = (fields) => fc.record(fields, { requiredKeys: [], noNullPrototype: true });
    const word = fc.constantFrom("one", "two", "three");
    const named = (key, names, fields) =>
      fc.uniqueArray(fc.record({ [key]: fc.constantFrom(...names), ...fields }, { noNullPrototype: true }), {
        selector: (item) => item[key],
      });
    const layerOf = (value, orNull = (arbitrary) => fc.option(arbitrary, { freq: 6 })) =>
      some({
        sysctls: orNull(some({ "vm.a": orNull(value), "vm.b": value })),
        kernelModules: orNull(fc.array(value, { maxLength: 2 })),
        files: named("path", ["/a", "/b", "/c"], {
          content: value,
          permissions: fc.constantFrom(undefined, "0600"),
        }),
        units: named("name", ["a.service", "b.timer"], {
          dropIns: some({ x: orNull(value), y: value }),
          onChange: fc.constant({}),
        }),
        contract: some({
          labels: some({ team: orNull(value), rack: value }),
          taints: fc.array(
            value.map((key) => `${key}:NoSchedule`),
            { maxLength: 2 },
          ),
        }),
      });
    const layers = (count, layer = layerOf(word)) => fc.array(layer, { minLength: count, maxLength: count });
    const holds = (property, numRuns = 300) => fc.assert(property, { seed: 20261225, numRuns });
    const BASE = { distro: "ubuntu", contract };

    it("are associative: it makes no difference which are merged first", () => {
      holds(fc.property(layers(3), ([a, b, c]) => assert.deepEqual(merged(merged(a, b), c), merged(a, b, c))));
      // A merged spec no longer has its nulls, so to the right that holds only without them.
      holds(
        fc.property(
          layers(
            3,
            layerOf(word, (arbitrary) => arbitrary),
          ),
          ([a, b, c]) => assert.deepEqual(merged(a, merged(b, c)), merged(a, b, c)),
        ),
      );
    });

    it("are associative as files, nulls and all: it makes no difference which extends which", () => {
      const property = fc.property(layers(3), ([a, b, c]) => {
        const folder = saved({
          base: BASE,
          a,
          b,
          c,
          ab: { extends: ["a"], ...b },
          bc: { extends: ["b"], ...c },
          left: { extends: ["base", "ab", "c"] },
          right: { extends: ["base", "a", "bc"] },
        });
        const flat = compile(merged(BASE, a, b, c)).spec;
        for (const side of ["left", "right"]) assert.deepEqual(compile(loadSpec(join(folder, side))).spec, flat);
      });
      holds(property, 60);
    });

    it("are not changed by an empty one, wherever it stands", () =>
      holds(
        fc.property(layers(3), fc.nat(3), (all, at) =>
          assert.deepEqual(merged(...all.toSpliced(at, 0, {})), merged(...all)),
        ),
      ));

    it("keep a secret secret through any merge, and hide nothing else", () => {
      const pathsOfSecrets = (value, path = []) =>
        typeof value === "string" && value.startsWith("hush")
          ? [path]
          : Object.entries(typeof value === "object" ? (value ?? {}) : {}).flatMap(([key, item]) =>
              pathsOfSecrets(item, [...path, Array.isArray(value) ? Number(key) : key]),
            );
      let hidden = 0;
      const property = fc.property(layers(3, layerOf(fc.constantFrom("hush1", "hush2", "open1", "open2"))), (all) => {
        const stack = [BASE, ...all].map((value) => ({ value, secretPaths: pathsOfSecrets(value) }));
        const compilation = compileWithSecrets(stack, diskSources())!;
        const shown = JSON.stringify(listingOf(compilation, undefined));
        const actual = compilation.actual.plan.files.map(({ content }) => content).join();
        assert.doesNotMatch(shown, /hush/);
        assert.deepEqual(shown.match(/open\d/g)?.sort(), actual.match(/open\d/g)?.sort());
        hidden += Number(actual.includes("hush"));
      });
      holds(property, 100);
      assert.ok(hidden > 50);
    });

    it("keep a file secret, unless it gets new content and a null", () => {
      const lower = { files: [{ path: "/a", content: "private", secret: true }] };
      const secretAfter = (upper) => merged(lower, { files: [{ path: "/a", ...upper }] }).files[0].secret;
      for (const upper of [{ secret: false }, { secret: null }, { content: "new", secret: false }])
        assert.equal(secretAfter(upper), true);
      assert.equal(secretAfter({ content: "public", secret: null }), undefined);
    });
  });
});
