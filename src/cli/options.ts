import { type Command, InvalidArgumentError, Option } from 'commander';

export type Format = 'json' | 'yaml';

export interface OutputOptions {
  output?: Format;
}

export interface FileOptions {
  filename?: string[];
  recursive?: boolean;
  name?: string;
  prune?: boolean;
}

export const RISKS = ['reboot', 'irreversible', 'none'] as const;

export interface WriteFlags {
  allow?: string[];
  yes?: boolean;
  dryRun?: boolean;
  reason?: string;
  commit?: string;
}

export function outputOption(...more: string[]): Option {
  return new Option('-o, --output <format>', 'print for a script').choices(['json', 'yaml', ...more]);
}

export function filenameOption(description = 'the same, and may be repeated'): Option {
  const append = (path: string, earlier: string[] = []): string[] => [...earlier, path];
  return new Option('-f, --filename <path>', description).argParser(append);
}

export function forceOption(): Option {
  return new Option('--force', "an admin's way past the change rules, until the cluster's agent has reported");
}

export function breakGlassOption(): Option {
  return new Option('--break-glass <reason>', "an admin's way past approvals and freezes, which is audited");
}

export function allowOption(overrides: readonly string[] = []): Option {
  const known = [...RISKS, ...overrides];
  return new Option('--allow <list>', `take these risks and refuse the others: ${known.join(', ')}`).argParser(
    (text, earlier: string[] = []) => {
      const words = text.split(',').map((word) => word.trim());
      if (words.every((word) => known.includes(word))) return [...earlier, ...words];
      throw new InvalidArgumentError(`It takes any of ${known.join(', ')}, with commas between.`);
    },
  );
}

export function withFiles(command: Command): Command {
  return command
    .argument('[files...]', 'files or folders; - is standard input')
    .addOption(filenameOption())
    .option('-R, --recursive', 'read the folders within folders')
    .option('--name <name>', "the name of a document that has none (default: its file's)");
}

export function withDryRun(command: Command): Command {
  // kubectl's spellings are options of their own: an optional value would swallow the file after a bare --dry-run.
  for (const flag of ['--dry-run=server', '--dry-run=client']) {
    command.addOption(new Option(flag).hideHelp().implies({ dryRun: true }));
  }
  return command.option('--dry-run', 'show what would change, and change nothing');
}

export function withWriteFlags(command: Command): Command {
  return withDryRun(command.addOption(breakGlassOption()).option('-y, --yes', 'do not ask'));
}

/** For a write that needs no plan. */
export function withDirectWriteFlags(command: Command): Command {
  return withWriteFlags(command)
    .addOption(allowOption())
    .option('--reason <text>', 'for the audit feed')
    .option('--commit <id>', 'the commit that asks for it, for the audit feed');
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

/** A time, which the hub checks, or a duration that counts back from now. */
export function moment(text: string): string {
  return /^\d+[a-z]$/.test(text) ? new Date(Date.now() - duration(text) * 1000).toISOString() : text;
}
