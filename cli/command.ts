// What all commands share.
import { Command, InvalidArgumentError, Option } from "@commander-js/extra-typings";

export const JSON_HELP: string = "print the result as JSON";

export function command(name: string, summary: string, example: string): Command {
  return new Command(name).description(summary).addHelpText("after", `\nExample:\n  ${example}`);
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
