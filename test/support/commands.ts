import { buildProgram } from "../../cli/program";

const leavesOf = (command) => (command.commands.length > 0 ? command.commands.flatMap(leavesOf) : [command]);
const nameOf = (command) => (command.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name());

function helpOf(command) {
  let help = "";
  command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
  return help;
}

export const COMMANDS = leavesOf(buildProgram()).map((command) => ({
  name: nameOf(command),
  flags: command.options.map(({ long }) => long),
  example: helpOf(command).split("Example:\n")[1],
}));

/** Throws if the CLI would not take these words. Runs nothing. */
export function parseOnly(words: string[]) {
  const program = buildProgram();
  for (const command of leavesOf(program)) command.action(() => undefined);
  program.parse(words, { from: "user" });
}
