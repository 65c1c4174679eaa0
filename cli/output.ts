import type { Notice } from "../core/basics/notices";
import { formatProblem } from "../core/basics/problems";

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
