// Random sequences of changes against a folder, beside a model of what the folder must then hold.
import assert from "node:assert/strict";
import fs from "node:fs";
import fc from "fast-check";
import { foldersOf, link, linksOf, MEMORY, OTHER_OWNER, OUR_OWNER, ownerOf, scratch, snapshot } from "../support/files";
import { HOST, HOST_LINKS, isInside, Model, UNIT_STATES, without } from "../support/model";
import { applyStream, checkedBy, ownedBy, streamOf } from "../support/node";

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

const isHealthy = fc.constantFrom(true, true, false);
const file = (owners) =>
  fc.record({
    content: fc.constantFrom("one", "two"),
    mode: fc.constantFrom("644", "600", "755"),
    owner: fc.constantFrom(...owners),
  });
const stepOf = (kind: string, weight: number, fields) => ({
  weight,
  arbitrary: fc.record({ kind: fc.constant(kind), ...fields }),
});
const step = fc.oneof(
  stepOf("write", 6, {
    path: fc.constantFrom(...PATHS),
    file: file([undefined, undefined, OUR_OWNER, OTHER_OWNER]),
    isHealthy,
  }),
  stepOf("remove", 2, { pick: fc.nat(), isHealthy }),
  stepOf("units", 3, { units: fc.record(UNIT_STATES), isHealthy }),
  stepOf("drift", 2, { pick: fc.nat(), file: fc.option(file([OUR_OWNER, OTHER_OWNER]), { nil: undefined }) }),
  stepOf("destroy", 1, { isHealthy: fc.constant(true) }),
);

const picked = (files, pick: number) => Object.keys(files)[pick % Object.keys(files).length];

function specAfter({ files, units }, { kind, path, file, pick, units: asked }) {
  if (kind === "destroy") return { files: {}, units: {} };
  if (kind === "units") return { files, units: asked };
  if (kind === "remove") return { files: without(files, (each) => each === picked(files, pick)), units };
  // A file that is in the way becomes a folder, and a folder a file.
  return { files: { ...without(files, (each) => isInside(each, path) || isInside(path, each)), [path]: file }, units };
}

function put(root: string, path: string, file) {
  fs.rmSync(root + path, { force: true });
  if (!file) return;
  fs.mkdirSync(root + path.replace(/\/[^/]*$/, ""), { recursive: true });
  fs.writeFileSync(root + path, file.content);
  fs.chownSync(root + path, ...file.owner.split(":").map(Number));
  fs.chmodSync(root + path, parseInt(file.mode, 8));
}

function observe(root: string) {
  const files = Object.entries(snapshot(root)).map(([path, entry]) => [
    path,
    { content: entry.slice(4), mode: entry.slice(0, 3), owner: ownerOf(root, path) },
  ]);
  return { files: Object.fromEntries(files), links: linksOf(root), folders: foldersOf(root) };
}

/** Each file has an action of its own, which a folder reports in place of running it. */
function streamFor({ files, units }, check: string) {
  const spec = {
    files: Object.entries(files).map(([path, { content, mode, owner }]) => ({
      path,
      content,
      permissions: mode,
      owner,
      onChange: { run: `: ${path}` },
    })),
    units: Object.entries(units).flatMap(([name, state]) => (state ? { name, onChange: {}, ...state } : [])),
  };
  return streamOf(spec, { ...ownedBy("me"), ...checkedBy(check) });
}

async function change(root: string, model: Model, spec, isHealthy: boolean) {
  const { code, lines, output } = await applyStream(root, streamFor(spec, String(isHealthy)));
  const next = model.after(spec);
  assert.equal(code, !next ? 2 : isHealthy || !next.differsFrom(model) ? 0 : 3, output);
  if (code !== 0) return { code, model };
  assert.deepEqual(
    lines.flatMap(({ subject }) => /^onChange.run of (.*)/.exec(subject)?.[1] ?? []).sort(),
    Object.keys(spec.files)
      .filter((path) => next.differsFrom(model, path))
      .sort(),
  );
  return { code, model: next };
}

describe("the applier, against a model", () => {
  it("leaves a folder as the model says after each step, and as it began after a destroy", async () => {
    const seen = new Set();
    const property = fc.asyncProperty(fc.array(step, { minLength: 8, maxLength: 14 }), async (steps) => {
      const root = link(scratch({}, MEMORY), HOST_LINKS);
      for (const [path, each] of Object.entries(HOST)) put(root, path, each);
      const start = observe(root);
      let model = new Model();
      for (const each of [...steps, { kind: "destroy", isHealthy: true }]) {
        if (each.kind === "drift") {
          const path = picked(model.spec.files, each.pick);
          if (path) put(root, path, model.edit(path, each.file));
        } else {
          const result = await change(root, model, specAfter(model.spec, each), each.isHealthy);
          model = result.model;
          seen.add(result.code);
        }
        assert.deepEqual(observe(root), { files: model.files, links: model.links, folders: model.folders });
      }
      if (steps.some(({ kind }) => kind === "drift")) return;
      assert.deepEqual(observe(root), start);
      seen.add("as it began");
    });
    await fc.assert(property, { seed: 20261225, numRuns: Number(process.env.MODEL_RUNS ?? 20) });
    assert.deepEqual([...seen].sort(), [0, 2, 3, "as it began"]);
  });
});
