import { parseArgs } from "node:util";
import { messageOf, refuse } from "../core/basics/problems";
import type { Arguments, Command } from "./command";
import { usage } from "./help";

export function parseArguments(command: Command, words: readonly string[]): Arguments {
  const fail = (message: string): never => refuse(`${message}\nusage: ${usage(command)}`);
  const flags = Object.entries(command.flags);
  const options = Object.fromEntries(
    flags.map(([name, { value }]) => [name, { type: value ? "string" : "boolean", multiple: true } as const]),
  );
  let parsed;
  try {
    parsed = parseArgs({ args: [...words], options, allowPositionals: true });
  } catch (error) {
    return fail(messageOf(error).replace(/\. To specify.*/s, ""));
  }
  const { values, positionals } = parsed;
  const all = (flag: string): string[] => (values[flag] ?? []).map(String);

  if (positionals.length !== command.operands.length)
    fail(`expected ${command.operands.join(" and ") || "only flags"}`);
  for (const [name, { required, repeats }] of flags) {
    if (required && all(name).length === 0) fail(`--${name} is required`);
    if (!repeats && all(name).length > 1) fail(`--${name} is given twice`);
    // An unset shell variable must not turn --root into the current folder.
    if (all(name).includes("")) fail(`--${name} is empty`);
  }
  return {
    operand: (index) => positionals[index] ?? "",
    has: (flag) => all(flag).length > 0,
    optional: (flag) => all(flag)[0],
    required: (flag) => all(flag)[0] ?? "",
    all,
  };
}
