import assert from "node:assert/strict";
import fc from "fast-check";
import { labelLines, titleLines } from "../../core/preview/lines";

/** What Pulumi leaves of each line. */
const shown = (text: string) => text.split("\n").map((line) => Buffer.from(line).subarray(0, 150).toString());

describe("a long line that is not ASCII", () => {
  it("shows a change at its end", () => {
    const [before, after] = ["да", "нет"].map((end) => labelLines("/etc/motd", `${"Привет".repeat(20)}${end}\n`));
    assert.match(shown(before).join("\n"), /да\n$/);
    assert.match(shown(after).join("\n"), /нет\n$/);
  });

  it("is shown whole, with no character split, whatever the length of its file's name", () => {
    const text = (unit) => fc.string({ unit: fc.constantFrom(...unit), minLength: 1, maxLength: 300, size: "max" });
    const property = fc.property(text("a/я語😀"), text("a ,я\u00a0語\u2028😀"), (name, line) => {
      const [lines, title] = [labelLines(name, line), titleLines(name, "mode 0644")].map(shown);
      assert.equal(lines.map((each) => each.replace(/^\S+ [|>] /, "")).join(""), line);
      assert.ok(name.endsWith(lines[0].replace(/^\.{3}| \| .*/gs, "")));
      assert.equal(title.map((each) => each.replace(/^ > /, "")).join(""), `${name} (mode 0644)`);
    });
    fc.assert(property, { seed: 20261229, numRuns: 300 });
  });
});
