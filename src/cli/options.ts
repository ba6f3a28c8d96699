import { type Command, InvalidArgumentError, Option } from 'commander';

export type Format = 'json' | 'yaml';

export interface OutputOptions {
  output?: Format;
}

export interface FileOptions {
  filename?: string[];
  recursive?: boolean;
  name?: string;
}

export interface WriteOptions {
  yes?: boolean;
  dryRun?: boolean;
}

export function outputOption(...more: string[]): Option {
  return new Option('-o, --output <format>', 'print for a script').choices(['json', 'yaml', ...more]);
}

export function filenameOption(description = 'the same, and may be repeated'): Option {
  return new Option('-f, --filename <path>', description).argParser((path, earlier?: string[]) => [
    ...(earlier ?? []),
    path,
  ]);
}

export function forceOption(): Option {
  return new Option('--force', "an admin's way past the change rules, until the cluster's agent has reported");
}

export function withFiles(command: Command): Command {
  return command
    .argument('[files...]', 'files or folders; - is standard input')
    .addOption(filenameOption())
    .option('-R, --recursive', 'read the folders within folders')
    .option('--name <name>', "the name of a document that has none (default: its file's)");
}

export function withWriteOptions(command: Command): Command {
  return (
    command
      .option('-y, --yes', 'do not ask')
      .option('--dry-run', 'show what would change, and change nothing')
      // kubectl's spellings. An optional value would swallow the file that follows a bare --dry-run.
      .addOption(new Option('--dry-run=server').hideHelp().implies({ dryRun: true }))
      .addOption(new Option('--dry-run=client').hideHelp().implies({ dryRun: true }))
  );
}

export function wholeNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

const UNIT_SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400 };

/** In seconds. */
export function duration(text: string): number {
  const [, count, unit = ''] = /^([1-9]\d{0,5})([smhd])$/.exec(text) ?? [];
  if (!count) throw new InvalidArgumentError('It must be a number and a unit: 90s, 15m, 12h or 30d.');
  return Number(count) * (UNIT_SECONDS[unit] ?? 1);
}
