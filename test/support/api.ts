// The package's arguments, read from its declarations as an editor would.
import { join } from "node:path";
import ts from "typescript";
import { TOP } from "./files";

export function publicArguments() {
  const entry = join(TOP, "dist/index.d.ts");
  const program = ts.createProgram([entry], {
    strict: true,
    module: ts.ModuleKind.Node16,
    target: ts.ScriptTarget.ES2022,
    types: [],
  });
  const checker = program.getTypeChecker();
  const exported = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(entry)!)!);

  const members = new Map();
  const isOurs = (symbol: ts.Symbol) =>
    symbol.declarations?.some((node) => node.getSourceFile().fileName.startsWith(join(TOP, "dist/")));
  function walk(type: ts.Type, path: string) {
    for (const each of type.isUnion() ? type.types : [type]) {
      // An Output repeats the fields of its value, and a component is no argument.
      if (each.getProperty("apply") || each.getProperty("urn")) continue;
      if (checker.isArrayLikeType(each) && each.getNumberIndexType()) walk(each.getNumberIndexType()!, `${path}[]`);
      for (const symbol of each.getProperties().filter(isOurs)) {
        const name = `${path}.${symbol.name}`;
        const required = !(symbol.flags & ts.SymbolFlags.Optional);
        members.set(`${name} ${required} ${symbol.declarations![0].pos}`, { name, required, symbol, checker });
        walk(checker.getTypeOfSymbol(symbol), name);
      }
    }
  }
  for (const symbol of exported.filter(({ name }) => /(Args|Options|FleetHost)$/.test(name))) {
    walk(checker.getDeclaredTypeOfSymbol(checker.getAliasedSymbol(symbol)), symbol.name);
  }
  return [...members.values()];
}
