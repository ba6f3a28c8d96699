import type { Command } from 'commander';
import { evaluate } from '../../domain/evaluate.ts';
import { importCluster } from '../../domain/import/import.ts';
import { readFiles } from '../input/files.ts';
import { localBudget } from '../input/manifests.ts';
import { type FileOptions, filenameOption, type OutputOptions, outputOption } from '../options.ts';
import { printData } from '../output/data.ts';
import { printFindings } from '../output/findings.ts';
import { note } from '../terminal.ts';

interface Options extends FileOptions, OutputOptions {
  release?: string;
}

export function register(program: Command): void {
  program
    .command('import')
    .description('Make a cluster document from manifests, an install-config or a cloud.conf (offline)')
    .argument('[files...]', "one cluster's files or folders; - is standard input")
    .addOption(filenameOption())
    .option('--name <name>', "the cluster's name (default: the one in the files)")
    .option('--release <version>', 'the OpenShift release, such as 4.20, where the files do not say')
    .addOption(outputOption().default('yaml'))
    .action(run);
}

async function run(paths: string[], options: Options): Promise<void> {
  const search = { extensions: ['.yaml', '.yml', '.json', '.conf', '.ini'], recursive: true };
  const files = await readFiles([...(options.filename ?? []), ...paths], search);
  const { cluster, name, omitted } = importCluster(files, { release: options.release, budget: localBudget() });
  await printData(options.output ?? 'yaml', { name: options.name ?? name, ...cluster });
  for (const { source, path, reason } of omitted) {
    note({ text: 'left out: ', style: 'yellow' }, [source, path, reason].filter(Boolean).join(': '));
  }
  // The document is printed all the same: it is where these get mended.
  const { errors, warnings } = evaluate({ cluster }).verdict;
  printFindings({ warnings: [...errors, ...warnings] }, note);
  if (errors.length > 0) note('As it stands, `validate` and `apply` refuse this document');
}
