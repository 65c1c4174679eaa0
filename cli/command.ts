import { formatProblem } from "../core/basics/problems";
import type { Problem } from "../core/basics/problems";

export interface Flag {
  /** What the flag's value is called in the help. A switch has none. */
  readonly value?: string;
  readonly required?: boolean;
  readonly repeats?: boolean;
  readonly help: string;
}

/** A command line that has been checked against its command. */
export interface Arguments {
  operand(index: number): string;
  has(flag: string): boolean;
  optional(flag: string): string | undefined;
  required(flag: string): string;
  all(flag: string): string[];
}

export interface Command {
  readonly name: string;
  readonly summary: string;
  readonly operands: readonly string[];
  readonly flags: Readonly<Record<string, Flag>>;
  readonly example: string;
  /** Returns the exit code. */
  run(args: Arguments): number | Promise<number>;
}

export const JSON_FLAG: Flag = { help: "print the result as JSON" };

export function print(text: string): void {
  process.stdout.write(`${text}\n`);
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value, undefined, 2));
}

export function tell(message: string): void {
  process.stderr.write(`${message}\n`);
}

export function warn(warnings: readonly Problem[]): void {
  for (const warning of warnings) tell(`warning: ${formatProblem(warning)}`);
}
