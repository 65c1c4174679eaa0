// What the applier's source must agree with.
import assert from "node:assert/strict";
import { APPLIER } from "../../applier/text";
import { RECORD_NAMES } from "../../core/plan/records";
import { REPORT_CODES } from "../../core/plan/report";
import { read, TOP } from "../support/files";

const all = (text: string, pattern: RegExp) => Array.from(text.matchAll(pattern), (match) => match[1]);
const sorted = (names: readonly string[]) => [...new Set(names)].sort();

/** The variables that a function sets without declaring them. */
function globalsSetBy(body: string) {
  const locals = all(body, /^local (.*)$/gm).flatMap((line) => all(line, /(?:^| )([a-z_]+)(?==| |$)/g));
  const assigned = all(body, /(?:^|[ (])([a-z_]+)(?:\[[^=]*\])?\+?=(?![=~])/gm);
  const bound = all(body, /\b(?:for|printf -v|mapfile) ([a-z_]+)/g);
  return [...assigned, ...bound].filter((name) => !locals.includes(name));
}

describe("the applier's source", () => {
  it("lists each of its globals, and no others, in one table", () => {
    const table = all(read(TOP, "applier/globals.sh"), /^# {3}(\S+(?: \S+)*)/gm).flatMap((names) =>
      names.match(/\w+/g)!,
    );
    const functions = APPLIER.replace(/'[^'\n]*'|-m u=\S+/g, "").split(/^\w+\(\) \{$/m);
    const maps = all(APPLIER, /^declare -gA (.*)$/gm).flatMap((line) => all(line, /(?:^| )([a-z_]+)/g));
    assert.deepEqual(sorted([...functions.flatMap(globalsSetBy), ...maps]), sorted(table));
  });

  it("knows and uses exactly the records that a plan can hold", () => {
    const known = /^case \$name in\n(.*?)\n\*\)/ms.exec(APPLIER)![1].match(/[a-z-]+/g)!;
    assert.deepEqual(sorted(known), sorted(RECORD_NAMES));
    assert.deepEqual(sorted(all(APPLIER, /\$\{plan\[([a-z-]+)\]/g)), sorted(RECORD_NAMES));
  });

  it("reports exactly the codes that a program can read", () => {
    const reported = all(APPLIER, /\b(?:report \w+|refuse|fail) \S.*?(?:['"]|created) ([a-z-]+)(?: \|\|| ;;|$)/gm);
    const codes = [...reported.filter((word) => word !== "created"), ...all(APPLIER, /\bcode=([a-z-]+)/g)];
    assert.deepEqual(sorted(codes.filter((code) => code !== "failed")), sorted(REPORT_CODES));
  });
});
