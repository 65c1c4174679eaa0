// What all commands share: how they take flags, and how they print.
import { InvalidArgumentError, Option } from "@commander-js/extra-typings";
import type { Notice } from "../core/basics/notices";
import { formatProblem, refuse } from "../core/basics/problems";
import { parseVersion } from "../core/hotfix/package";
import type { Version } from "../core/hotfix/package";

export const JSON_HELP: string = "print the result as JSON";

export function example(line: string): string {
  return `\nExample:\n  ${line}`;
}

/** An unset shell variable must not turn `--root` into the current folder, or swallow the `--dry-run` after it. */
export function checkValue(value: string, earlier?: string): string {
  const isAnotherFlag = /^-./.test(value) && process.argv.includes(value);
  if (value === "" || isAnotherFlag) throw new InvalidArgumentError("The flag needs a value.");
  if (earlier !== undefined) throw new InvalidArgumentError("The flag is given twice.");
  return value;
}

/** A flag that takes a value, once. */
export function flag<Usage extends string>(usage: Usage, help: string): Option<Usage, undefined, undefined, string> {
  return new Option(usage, help).argParser((value: string, earlier: string | undefined) => checkValue(value, earlier));
}

export function imageVersionFlag(text: string): Version {
  return (
    parseVersion(text) ?? refuse("--image-version must be YYYYMM.DD.PATCH with its leading zeros, such as 202608.04.0")
  );
}

export function print(text: string): void {
  process.stdout.write(`${text}\n`);
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value, undefined, 2));
}

export function tell(message: string): void {
  process.stderr.write(`${message}\n`);
}

export function warn(warnings: readonly Notice[]): void {
  for (const warning of warnings) tell(`warning: ${formatProblem(warning)}`);
}
