import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { API, SymbolFlags } from 'typescript/sync';
import { ROOT } from '../support/compile.ts';

export interface ExportedNames {
  values: string[];
  types: string[];
}

function typesExportedBy(file: string, root: string): string[] {
  const api = new API({ cwd: root });
  try {
    const config = join(root, 'tsconfig.json');
    const { program, checker } = api.createSnapshot({ openProjects: [config] }).getConfiguredProject(config);
    const flagsOf = (symbol) => (symbol.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol).flags;
    return checker
      .getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)))
      .filter((symbol) => flagsOf(symbol) & SymbolFlags.Type)
      .map(({ name }) => name);
  } finally {
    api.close();
  }
}

/** The names that a program can import from the package in `root`. A class is both a value and a type. */
export async function exportedNames(root = ROOT): Promise<ExportedNames> {
  const file = join(root, 'src/client/index.ts');
  const values = Object.keys(await import(pathToFileURL(file).href));
  return { values: values.sort(), types: typesExportedBy(file, root).sort() };
}
