// The options that several commands share, and the parsers of options' values and of KIND/NAME arguments.

import { type Command, InvalidArgumentError, Option } from 'commander';
import { CliError } from './errors.ts';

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
  breakGlass?: string;
}

export const CLUSTER_ARGUMENT = 'The cluster, as NAME or cluster/NAME';

export function outputOption(...more: string[]): Option {
  return new Option('-o, --output <format>', 'Print the result in this format').choices(['json', 'yaml', ...more]);
}

/** `verb` begins the help's sentence, and says what the command does with the clusters. */
export function selectorOption(verb: string): Option {
  return new Option('-l, --selector <selector>', `${verb} the clusters with these labels, such as env=prod,region!=eu`);
}

export const reasonOption = (): Option => new Option('--reason <text>', 'Record this reason in the audit feed');
export const yesOption = (): Option => new Option('-y, --yes', 'Go ahead without asking for confirmation');
export const recursiveOption = (): Option => new Option('-R, --recursive', 'Read subfolders too');

export function filenameOption(description = 'Read this file or folder too. May be repeated'): Option {
  const append = (path: string, earlier: string[] = []): string[] => [...earlier, path];
  return new Option('-f, --filename <path>', description).argParser(append);
}

/** `more` continues the help's sentence. */
export function forceOption(more = ''): Option {
  return new Option('--force', `As an admin, skip the change rules for a cluster whose agent has not reported${more}`);
}

export function breakGlassOption(): Option {
  return new Option('--break-glass <reason>', 'As an admin, bypass approvals and freezes. The reason is audited');
}

/** `overrides` are the hub's refusals that the list may name too. */
export function allowOption(overrides: readonly string[] = []): Option {
  const known = [...RISKS, ...overrides];
  const risks = 'Accept the listed risks without asking, and refuse the others: reboot, irreversible or none';
  const help = overrides.length > 0 ? `${risks}. List ${overrides.join(' or ')} to override that refusal` : risks;
  return new Option('--allow <list>', help).argParser((text, earlier: string[] = []) => {
    const words = text.split(',').map((word) => word.trim());
    if (words.every((word) => known.includes(word))) return [...earlier, ...words];
    throw new InvalidArgumentError(`It takes any of ${known.join(', ')}, with commas between.`);
  });
}

export function withFiles(command: Command): Command {
  return command
    .argument('[files...]', 'The files or folders to read, or - for standard input')
    .addOption(filenameOption())
    .addOption(recursiveOption())
    .option('--name <name>', "Give this name to a document that has none (default: its file's name)");
}

export function withDryRun(command: Command): Command {
  // kubectl's spellings are separate options, since an optional value would swallow the file after a bare --dry-run.
  for (const flag of ['--dry-run=server', '--dry-run=client']) {
    command.addOption(new Option(flag).hideHelp().implies({ dryRun: true }));
  }
  return command.option('--dry-run', 'Show what would change, and change nothing');
}

export function withWriteFlags(command: Command): Command {
  return withDryRun(command.addOption(breakGlassOption()).addOption(yesOption()));
}

export function parseWholeNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

const UNIT_SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400 };

/** Parses a duration such as `15m` into seconds. */
export function duration(text: string): number {
  const [, count, unit = ''] = /^([1-9]\d{0,5})([smhd])$/.exec(text) ?? [];
  if (!count) throw new InvalidArgumentError('It must be a number and a unit: 90s, 15m, 12h or 30d.');
  return Number(count) * (UNIT_SECONDS[unit] ?? 1);
}

/** Turns a duration such as `12h` into the time that long ago. Any other text is left for the hub to check. */
export function pointInTime(text: string): string {
  return /^\d+[a-z]$/.test(text) ? new Date(Date.now() - duration(text) * 1000).toISOString() : text;
}

/** Parses kubectl's two forms, `cluster a b` and `cluster/a cluster/b`. A kind may be plural, and in any case. */
export function parseTargets<Kind extends string>(
  args: string[],
  kinds: readonly Kind[],
): { kind: Kind; names: string[] } {
  const [first = '', ...rest] = args;
  const [word = ''] = first.split('/', 1);
  const kind = kinds.find((each) =>
    [each, `${each}s`, `${each}es`, each.replace(/y$/, 'ies')].includes(word.toLowerCase()),
  );
  if (!kind) throw new CliError(`"${word}" is not a kind; start with one of ${kinds.join(', ')}`);
  const names = (first === word ? rest : args).map((name) => {
    const bare = name.startsWith(`${word}/`) ? name.slice(word.length + 1) : name;
    if (/^\.*$|\//.test(bare)) throw new CliError(`"${name}" does not name a ${kind}`);
    return bare;
  });
  return { kind, names: [...new Set(names)] };
}

/** Parses one target: `KIND/NAME`, `KIND NAME`, or a bare `NAME`, which is of the first of `kinds`. */
export function parseTarget<Kind extends string>(
  args: string[],
  kinds: readonly [Kind, ...Kind[]],
): { kind: Kind; name: string } {
  const { kind, names } = parseTargets(
    args.length === 1 && !args[0]?.includes('/') ? [kinds[0], ...args] : args,
    kinds,
  );
  if (!names[0] || names.length > 1) throw new CliError(`Name one ${kind}`);
  return { kind, name: names[0] };
}

export function parseName(args: string[], kind: string): string {
  return parseTarget(args, [kind]).name;
}
