import type { Command } from 'commander';
import { type CheckOptions, checkFiles, offlineCommand } from '../check/files.ts';
import type { Checked } from '../check/offline.ts';
import { EXIT } from '../exit.ts';
import { type OutputOptions, outputOption } from '../options.ts';
import { printImpact } from '../output/changes.ts';
import { printData } from '../output/data.ts';
import { printFindings } from '../output/findings.ts';
import { counted } from '../output/table.ts';
import { say } from '../terminal.ts';

interface Options extends CheckOptions, OutputOptions {
  strict?: boolean;
}

export function register(program: Command): void {
  offlineCommand(program, 'validate', 'Check clusters, profiles, pools and policies (offline)')
    .option('--strict', 'fail on a warning too, except schema-unavailable')
    .addOption(outputOption())
    .action(run);
}

function printVerdict({ manifest, errors, warnings, impact }: Checked): void {
  printFindings({ errors, warnings }, say);
  const counts = [
    errors.length && counted(errors.length, 'error'),
    warnings.length && counted(warnings.length, 'warning'),
  ];
  const tally = counts.filter(Boolean).join(', ');
  say(
    `${manifest.id} is `,
    errors.length > 0 ? { text: 'invalid', style: 'red' } : { text: 'valid', style: 'green' },
    tally && ` (${tally})`,
  );
  if (impact) printImpact(impact);
}

async function run(paths: string[], options: Options): Promise<void> {
  const results = await checkFiles(paths, options);
  const items = results.map(({ manifest: { kind, name, file }, errors, warnings, impact }) => {
    return { kind, name, file, valid: errors.length === 0, errors, warnings, impact };
  });
  const valid = items.every((item) => item.valid);
  if (options.output) await printData(options.output, { valid, items });
  else for (const result of results) printVerdict(result);
  // That a kind has no schema here says nothing against the files.
  const isWarned = items.some(({ warnings }) => warnings.some(({ rule }) => rule !== 'schema-unavailable'));
  if (!valid || (options.strict && isWarned)) process.exitCode = EXIT.no;
}
