import { formatProblem } from "../core/basics/problems";
import type { Problem } from "../core/basics/problems";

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
