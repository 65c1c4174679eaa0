import assert from "node:assert/strict";
import { loadSpec, renderCustomData } from "../../core";
import { formatField } from "../../core/basics/problems";
import { nearestName } from "../../core/input/validate";
import { YamlDocument } from "../../core/input/yaml";
import { aks, refusal, sample, specFile, warningsOf, withContract } from "../support/specs";

const times = (count: number, make: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => make(index)).join("");

describe("a suggested name", () => {
  const known = ["path", "host", "port", "files", "privateKey", "privateKeyPassword", "cloud-config", "max-pods"];
  for (const [typed, meant] of Object.entries({
    privatekey: "privateKey",
    PRIVATE_KEY: "privateKey",
    privateKeyPasswd: "privateKeyPassword",
    "cloud-confg": "cloud-config",
    maxPods: "max-pods",
    file: "files",
    paht: "path",
    banana: undefined,
    x: undefined,
    "": undefined,
  })) {
    it(`is ${meant ?? "none"} for "${typed}"`, () => assert.equal(nearestName(typed, known), meant));
  }

  it("gives way to other advice when nothing is near", () => {
    assert.match(
      refusal(() => renderCustomData({ ...sample, banana: 1 })),
      /^banana: is not a known field; the known ones are: .*distro, /,
    );
    assert.match(
      refusal(() => renderCustomData(withContract({ kubeletFlags: { banana: 1 } }))),
      /which exits on it; check the name against kubelet --help$/,
    );
    assert.match(
      warningsOf({ ...sample, provisioner: { ...aks, extraConfig: { banana: 1 } } }).join("\n"),
      /banana: may be dropped by the controller; check the name against the controller's schema$/m,
    );
  });
});

describe("text", () => {
  const text = "a: é 😀\n";
  const valueIn = (bytes: Buffer) => YamlDocument.read(specFile(bytes)).value;
  const utf16 = (content: string) => Buffer.from(content, "utf16le");
  for (const [form, bytes] of Object.entries({
    "UTF-8": Buffer.from(text),
    "UTF-8 with a mark": Buffer.from(`\ufeff${text}`),
    "UTF-16 with a mark": utf16(`\ufeff${text}`),
    "big-endian UTF-16 with a mark": utf16(`\ufeff${text}`).swap16(),
  })) {
    it(`is read from ${form}`, () => assert.deepEqual(valueIn(bytes), { a: "é 😀" }));
  }

  for (const [form, bytes] of Object.entries({
    "Latin-1": Buffer.from("a: é\n", "latin1"),
    "Latin-1 after a UTF-8 mark": Buffer.from("efbbbf61e9", "hex"),
    "UTF-8 that is cut short": Buffer.from("a: é").subarray(0, -1),
    "UTF-16 without a mark": utf16("a: b\n"),
    "UTF-16 that is cut short": utf16("\ufeffa: b").subarray(0, -1),
    "UTF-16 with half of a pair": utf16("\ufeffa: \ud83d\n"),
    "UTF-32": Buffer.from("fffe000061000000", "hex"),
    "big-endian UTF-32": Buffer.from("0000feff00000061", "hex"),
    "UTF-8 with a NUL": Buffer.from("a: \0\n"),
  })) {
    it(`is refused as ${form}`, () =>
      assert.match(
        refusal(() => valueIn(bytes)),
        /:1: is not UTF-8 text .* save it as UTF-8/,
      ));
  }

  it("is refused at the line of the damage, and may hold U+FFFD as an escape", () => {
    assert.match(
      refusal(() => valueIn(Buffer.from("a: b\r\nc: |\r\n  é", "latin1"))),
      /:3: is not UTF-8/,
    );
    assert.deepEqual(valueIn(Buffer.from('a: "\\uFFFD"')), { a: "\ufffd" });
  });
});

describe("YAML with aliases and merges", () => {
  const valueOf = (text: string, rule?) => new YamlDocument(text, "f", rule).value;

  it("gives each scalar the path where it ends up", () => {
    const text = "a: &a {n: 1}\nb: *a\nc: {<<: *a}\nd: {<<: &list [*a, {m: 2}]}\ne: {<<: *list}";
    assert.deepEqual(
      valueOf(text, (_typed, _resolved, path) => formatField(path)),
      { a: { n: "a.n" }, b: { n: "b.n" }, c: { n: "c.n" }, d: { n: "d.n", m: "d.m" }, e: { n: "e.n", m: "e.m" } },
    );
    const spec = "distro: other\nfiles:\n- {<<: [{secret: true}], path: /a, content: x}";
    assert.equal(loadSpec(specFile(spec)).files[0].secret, true);
  });

  it("takes the anchor that stands before the alias, when a name is used again", () => {
    assert.deepEqual(valueOf("[&x a, &y [*x], &x b, *y]"), ["a", ["a"], "b", ["a"]]);
    assert.deepEqual(valueOf("[&y [&x a], &x b, *y, *x]"), [["a"], "b", ["a"], "b"]);
  });

  it("prefers a map's own field and then the first merged one, and gives the line of that field", () => {
    const document = new YamlDocument("a: own\n<<:\n- a: first\n  b: first\n- b: second\n  c: second", "f");
    assert.deepEqual(document.value, { a: "own", b: "first", c: "second" });
    assert.deepEqual(
      ["a", "b", "c"].map((name) => document.locate({ path: [name], message: "" }).line),
      [1, 4, 6],
    );
  });

  it("tells keys apart as they were typed", () => {
    assert.deepEqual(valueOf('1.10: a\n1.1: b\n"<<": c'), { "1.10": "a", "1.1": "b", "<<": "c" });
    assert.equal(
      refusal(() => valueOf("1: a\n'1': b")),
      'f:2: ["1"]: is given twice; keep one',
    );
  });

  for (const [what, text, message] of [
    ["a merge of text", "a:\n  <<: [b]", /^f:2: a: can only merge maps/],
    ["a map that merges itself", "&a {<<: *a}", /expand too far/],
    [
      "merges of nothing that multiply",
      `- &a0 {}\n${times(30, (n) => `- &a${n + 1} {<<: [*a${n}, *a${n}, *a${n}]}\n`)}`,
      /expand too far/,
    ],
    [
      "many aliases of keys without values",
      `[&a {${times(500, (n) => `k${n},`)}}${", *a".repeat(500)}]`,
      /expand too far/,
    ],
  ] as const) {
    it(`is refused with ${what}`, () =>
      assert.match(
        refusal(() => valueOf(text)),
        message,
      ));
  }
});
