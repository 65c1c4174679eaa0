// What the applier's source must agree with, and what must hold for each way to link it.
import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { APPLIER } from "../../applier/text";
import { link, PARTS } from "../../core/plan/link";
import { RECORD_NAMES } from "../../core/plan/records";
import { REPORT_CODES } from "../../core/plan/report";
import { read, scratch, TOP } from "../support/files";
import { must } from "../support/processes";

const WHOLE = link(PARTS);
const all = (text: string, pattern: RegExp) => Array.from(text.matchAll(pattern), (match) => match[1]);
const sorted = (names: readonly string[]) => [...new Set(names)].sort();
const functionsOf = (script: string) =>
  Array.from(script.matchAll(/^(\w+)\(\) \{\n(.*?)\n\}$/gms), ([, name, body]) => ({ name, body }));

const localsOf = (body: string) => all(body, /^local (.*)$/gm).flatMap((line) => all(line, /(?:^| )(\w+)(?==| |$)/g));
const GLOBALS = all(read(TOP, "applier/globals.sh"), /^# {3}(\S+(?: \S+)*)/gm).flatMap((names) => names.match(/\w+/g)!);

/** The variables that a function sets without declaring them. */
function globalsSetBy(quoted: string) {
  const body = quoted.replace(/'[^'\n]*'|-m u=\S+/g, "");
  const assigned = all(body, /(?:^|[ (])([a-z_]+|REPLY)(?:\[[^=]*\])?\+?=(?![=~])/gm);
  const bound = all(body, /\b(?:for|printf -v|mapfile|read -r|list_folder) ([a-z_]+)/g);
  return [...assigned, ...bound].filter((name) => !localsOf(body).includes(name));
}

describe("the applier's source", () => {
  it("lists each of its globals, and no others, in one table of at most 40", () => {
    const maps = all(WHOLE, /^declare -gA (.*)$/gm).flatMap((line) => all(line, /(?:^| )([a-z_]+)/g));
    assert.deepEqual(
      sorted([...functionsOf(WHOLE).flatMap(({ body }) => globalsSetBy(body)), ...maps]),
      sorted(GLOBALS),
    );
    assert.ok(GLOBALS.length <= 40, `${GLOBALS.length}`);
  });

  it("has no line with three or more && or ||, in any script", () => {
    const folder = join(TOP, "applier");
    const scripts = fs.readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((name) => /\.sh$/.test(name));
    const lines = scripts.flatMap((name) => read(folder, name).split("\n"));
    assert.deepEqual([lines.length > 1000, lines.filter((line) => line.split(/&&|\|\|/).length > 3)], [true, []]);
  });

  it("names the arguments of each function that is longer than a line", () => {
    const usesNumbers = (line: string) => !line.startsWith("local ") && /\$\{?[1-9]/.test(line);
    const unnamed = functionsOf(WHOLE).filter(({ body }) => body.includes("\n") && body.split("\n").some(usesNumbers));
    assert.deepEqual(unnamed, []);
  });

  it("knows and uses exactly the records that a plan can hold", () => {
    const known = /^case \$name in\n(.*?)\n\*\)/ms.exec(APPLIER)![1].match(/[a-z-]+/g)!;
    assert.deepEqual(sorted(known), sorted(RECORD_NAMES));
    assert.deepEqual(sorted(all(APPLIER, /\$\{plan\[([a-z-]+)\]/g)), sorted(RECORD_NAMES));
  });

  it("reports exactly the codes that a program can read", () => {
    const reported = all(APPLIER, /\b(?:report \w+|refuse|fail) \S.*?(?:['"]|created) ([a-z-]+)(?: \|\|| ;;|$)/gm);
    const codes = [...reported.filter((word) => word !== "created"), ...all(APPLIER, /\bcode='?([a-z]+-[a-z]+)/g)];
    assert.deepEqual(sorted(codes), sorted(REPORT_CODES));
  });
});

describe("each way to link the applier", () => {
  const NEEDS = { migration: "update", download: "hotfix" };
  const variants = PARTS.reduce<string[][]>((sets, part) => sets.flatMap((set) => [set, [...set, part]]), [[]])
    .filter((parts) => parts.every((part) => parts.includes(NEEDS[part] ?? part)))
    .map((parts) => ({ parts: parts.join(), script: link(parts) }));
  const names = sorted(functionsOf(WHOLE).map(({ name }) => name));

  /** Any mention outside single quotes counts as a call, since some functions are passed by name. */
  function callsIn(script: string) {
    const words = new Set(script.replace(/^\w+\(\) \{$|'[^'\n]*'/gm, "").match(/\w+/g));
    return names.filter((name) => words.has(name));
  }

  it("has every function that it can call, and no other", () => {
    assert.ok(names.length > 100 && variants.length > 100);
    for (const { parts, script } of variants)
      assert.deepEqual(sorted(functionsOf(script).map(({ name }) => name)), callsIn(script), parts);
  });

  it("calls no function by a name that it has put together", () => {
    const commands = all(WHOLE, /(?:^|[;&|] |\b(?:if|while|then|do) )("\$[^"]*")/gm);
    assert.deepEqual(sorted(commands), ['"$@"', '"$finish"', '"$reader"', '"${@:3}"', '"${words[@]}"']);
  });

  it("declares each local that it uses", () => {
    const everyLocal = new Set(localsOf(WHOLE));
    const bodies = new Set(variants.flatMap(({ script }) => functionsOf(script).map(({ body }) => body)));
    for (const body of bodies) {
      const used = all(body, /\$\{?(\w+)/g).filter((name) => everyLocal.has(name) && !GLOBALS.includes(name));
      assert.deepEqual(
        used.filter((name) => !localsOf(body).includes(name)),
        [],
        body,
      );
    }
  });

  it("is valid bash", async () => {
    const folder = scratch(Object.fromEntries(variants.map(({ parts, script }) => [`with-${parts}`, script])));
    await must("bash", ["-c", 'for script in *; do bash -n "$script" || exit; done'], { cwd: folder });
  });
});
