import type { Command } from 'commander';
import type { FleetconfClient, RevisionSummary } from '../../client/index.ts';
import { connect, type HubOptions, hubCommand } from '../hub.ts';
import { type OutputOptions, outputOption, wholeNumber } from '../options.ts';
import { printChanges, printImpact } from '../output/changes.ts';
import { printData, printList } from '../output/data.ts';
import { type Columns, printTable } from '../output/table.ts';
import { parseTarget } from '../targets.ts';
import { note } from '../terminal.ts';
import { PROFILE_REVISIONS, REVISIONS } from '../views/columns.ts';

interface Options extends HubOptions, OutputOptions {
  revision?: number;
}

const toSeconds = (time: string | null): string | undefined => time?.replace(/\.\d+Z$/, 'Z');

const HISTORY: Columns<RevisionSummary> = {
  ...REVISIONS,
  APPLIED: ({ appliedAt, carriedBy }) => (carriedBy ? `skipped for revision ${carriedBy}` : toSeconds(appliedAt)),
  SETTLED: ({ settledAt }) => toSeconds(settledAt),
  DISRUPTED: ({ disruptedNodes }) => disruptedNodes,
};

export function register(program: Command): void {
  hubCommand(program, 'history', "List a cluster's or a profile's revisions, or show what one changed")
    .argument('<target...>', "a cluster's name, or profile/NAME")
    .option('--revision <n>', 'show this one; with -o, its document and all that it rendered', wholeNumber)
    .addOption(outputOption())
    .action(run);
}

async function showRevision(client: FleetconfClient, name: string, number: number, { output }: Options): Promise<void> {
  const revision = await client.getRevision(name, number);
  if (output) return printData(output, revision);
  printTable([revision], HISTORY);
  const { from, diff } = await client.diffRevisions(name, number);
  if (from === 0) note('The hub has no revision before it, so all of it is shown as new');
  printChanges(diff);
  printImpact(revision.impact);
}

async function showProfile(client: FleetconfClient, name: string, options: Options): Promise<void> {
  const { revision: number, output } = options;
  if (number === undefined) return printList(await client.listProfileRevisions(name).all(), PROFILE_REVISIONS, output);
  const revision = await client.getProfileRevision(name, number);
  if (output) return printData(output, revision);
  printTable([revision], PROFILE_REVISIONS);
  printChanges(revision.diff);
}

async function run(args: string[], options: Options): Promise<void> {
  const { kind, name } = parseTarget(args, ['cluster', 'profile']);
  const client = connect(options);
  if (kind === 'profile') return showProfile(client, name, options);
  if (options.revision !== undefined) return showRevision(client, name, options.revision, options);
  await printList(await client.listRevisions(name).all(), HISTORY, options.output);
}
