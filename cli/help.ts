import type { Command, Flag } from "./command";

function spell(name: string, { value }: Flag): string {
  return value ? `--${name} ${value}` : `--${name}`;
}

function table(rows: readonly (readonly [string, string])[]): string {
  const width = Math.max(...rows.map(([left]) => left.length));
  return rows.map(([left, right]) => `  ${left.padEnd(width)}  ${right}`).join("\n");
}

export function usage({ name, operands, flags }: Command): string {
  const words = Object.entries(flags).map(([flag, rule]) =>
    rule.required ? spell(flag, rule) : `[${spell(flag, rule)}]`,
  );
  return ["aks-bootstrap", name, ...operands, ...words].join(" ");
}

export function commandHelp(command: Command): string {
  const flags = table(Object.entries(command.flags).map(([name, flag]) => [spell(name, flag), flag.help]));
  return [`usage: ${usage(command)}`, command.summary, flags, `example:\n  ${command.example}`]
    .filter(Boolean)
    .join("\n\n");
}

export function overview(commands: readonly Command[]): string {
  return [
    "usage: aks-bootstrap COMMAND [--help] | --version",
    table(commands.map(({ name, summary }) => [name, summary])),
    `examples:\n${commands.map(({ example }) => `  ${example}`).join("\n")}`,
    "exit codes: 0 done, 2 invalid input or refused, 3 failed and restored, 4 left mixed",
  ].join("\n\n");
}
