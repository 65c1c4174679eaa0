// Random sequences of changes against a folder, beside a model of what the folder must then hold.
import assert from "node:assert/strict";
import fs from "node:fs";
import { dirname } from "node:path";
import fc from "fast-check";
import { foldersOf, MEMORY, scratch, snapshot } from "../support/files";
import { applyFiles, checkedBy, ownedBy } from "../support/node";

/** By path, "mode content". */
type Files = Record<string, string>;

const HOST: Files = { "/etc/conf": "640 host's", "/etc/site/own": "600 host's", "/etc/untouched": "644 host's" };
const PATHS = [
  "/etc/conf",
  "/etc/conf/a",
  "/etc/conf/a/b",
  "/etc/site/own",
  "/etc/site/new",
  "/opt/a",
  "/opt/a/b",
  "/opt/a/b/c",
  "/opt/d",
];

const isInside = (path: string, folder: string) => path.startsWith(`${folder}/`);
const parentsOf = (path: string) => (dirname(path) === "/" ? [] : [dirname(path), ...parentsOf(dirname(path))]);
const without = (files: Files, drop: (path: string) => boolean) =>
  Object.fromEntries(Object.entries(files).filter(([path]) => !drop(path)));
const asTree = (files: Files) =>
  Object.fromEntries(Object.entries(files).map(([path, entry]) => [path, [entry.slice(4), parseInt(entry, 8)]]));

class Model {
  /** What a destroy gives back. A file that someone has changed, and that then leaves the spec, is theirs. */
  host = HOST;
  spec: Files = {};
  drift: Record<string, string | undefined> = {};

  get files(): Files {
    const visible = without(this.host, (path) => Object.keys(this.spec).some((ours) => isInside(ours, path)));
    const all = { ...visible, ...this.spec, ...this.drift };
    return without(all, (path) => all[path] === undefined);
  }

  get folders() {
    return [...new Set(Object.keys({ ...HOST, ...this.spec, ...this.files }).flatMap(parentsOf))].sort();
  }

  hostAfter(spec: Files) {
    const left = without(this.drift, (path) => path in spec);
    const isLost = (path) => path in left || Object.keys(left).some((file) => left[file] && isInside(file, path));
    return { ...without(this.host, isLost), ...without(left, (path) => !left[path]) };
  }

  /** Only a file of ours, as we left it, makes way for a folder; and no folder goes while it holds another's file. */
  refuses(spec: Files) {
    const isOurs = (path) => path in this.spec && !(path in this.drift);
    return Object.keys(spec).some(
      (path) =>
        parentsOf(path).some((parent) => parent in this.files && !isOurs(parent)) ||
        Object.keys(this.hostAfter(spec)).some((file) => isInside(file, path)),
    );
  }

  accept(spec: Files) {
    [this.host, this.spec, this.drift] = [this.hostAfter(spec), spec, {}];
  }
}

const path = fc.constantFrom(...PATHS);
const entry = fc.constantFrom("644 one", "644 two", "600 one", "755 three");
const step = fc.oneof(
  {
    weight: 6,
    arbitrary: fc.record({ kind: fc.constant("write"), path, entry, isHealthy: fc.constantFrom(true, true, false) }),
  },
  {
    weight: 2,
    arbitrary: fc.record({
      kind: fc.constant("remove"),
      pick: fc.nat(),
      isHealthy: fc.constantFrom(true, true, false),
    }),
  },
  {
    weight: 2,
    arbitrary: fc.record({
      kind: fc.constant("drift"),
      pick: fc.nat(),
      entry: fc.constantFrom("644 edited", "666 one", undefined),
    }),
  },
  { weight: 1, arbitrary: fc.constant({ kind: "destroy", isHealthy: true }) },
);

function specAfter(spec: Files, { kind, path, entry, pick }): Files {
  if (kind === "destroy") return {};
  if (kind === "remove") return without(spec, (each) => each === Object.keys(spec)[pick % Object.keys(spec).length]);
  // A file that is in the way becomes a folder, and a folder a file.
  return { ...without(spec, (each) => isInside(each, path) || isInside(path, each)), [path]: entry };
}

function drift(root: string, model: Model, { pick, entry }) {
  const path = Object.keys(model.spec)[pick % Object.keys(model.spec).length];
  if (!path) return;
  model.drift[path] = entry;
  fs.rmSync(root + path, { force: true });
  if (!entry) return;
  fs.writeFileSync(root + path, entry.slice(4));
  fs.chmodSync(root + path, parseInt(entry, 8));
}

async function change(root: string, model: Model, spec: Files, isHealthy: boolean) {
  const { code, output } = await applyFiles(root, asTree(spec), { ...ownedBy("me"), ...checkedBy(String(isHealthy)) });
  const before = model.files;
  const accepted = Object.assign(new Model(), model);
  accepted.accept(spec);
  const differs =
    JSON.stringify(Object.entries(before).sort()) !== JSON.stringify(Object.entries(accepted.files).sort());
  const expected = model.refuses(spec) ? 2 : isHealthy || !differs ? 0 : 3;
  assert.equal(code, expected, output);
  if (code === 0) model.accept(spec);
  return code;
}

describe("the applier, against a model", () => {
  it("leaves a folder as the model says after each step, and as it began after a destroy", async () => {
    const seen = new Set();
    const property = fc.asyncProperty(fc.array(step, { minLength: 8, maxLength: 14 }), async (steps) => {
      const [root, model] = [scratch(asTree(HOST), MEMORY), new Model()];
      for (const each of [...steps, { kind: "destroy", isHealthy: true }]) {
        if (each.kind === "drift") drift(root, model, each);
        else seen.add(await change(root, model, specAfter(model.spec, each), each.isHealthy));
        assert.deepEqual([snapshot(root), foldersOf(root)], [model.files, model.folders]);
      }
      if (steps.every(({ kind }) => kind !== "drift")) {
        assert.deepEqual([snapshot(root), foldersOf(root)], [HOST, ["/etc", "/etc/site"]]);
        seen.add("as it began");
      }
    });
    await fc.assert(property, { seed: 20261225, numRuns: Number(process.env.MODEL_RUNS ?? 40) });
    assert.deepEqual([...seen].sort(), [0, 2, 3, "as it began"]);
  });
});
