// The package's exports and arguments, read from its declarations as an editor would.
import { join } from "node:path";
import ts from "typescript";
import { TOP } from "./files";

const ENTRIES = { ".": "index", "/core": "core/index", "/provider": "providers/index" };

export function publicApi() {
  const files = Object.values(ENTRIES).map((entry) => join(TOP, "dist", `${entry}.d.ts`));
  const program = ts.createProgram(files, {
    strict: true,
    module: ts.ModuleKind.Node16,
    target: ts.ScriptTarget.ES2022,
    types: [],
  });
  const checker = program.getTypeChecker();
  const [main, ...others] = files.map((file) =>
    checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)!)!),
  );
  const exports = [main, ...others].flatMap((symbols, index) =>
    symbols.map(({ name }) => `export ${Object.keys(ENTRIES)[index]} ${name}`).sort(),
  );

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
  for (const symbol of main.filter(({ name }) => /(Args|Options|FleetHost)$/.test(name))) {
    walk(checker.getDeclaredTypeOfSymbol(checker.getAliasedSymbol(symbol)), symbol.name);
  }
  return { exports, members: [...members.values()].sort((a, b) => (a.name < b.name ? -1 : Number(a.name > b.name))) };
}
