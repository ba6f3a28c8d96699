import type { Command } from 'commander';
import type { FleetconfClient } from '../../client/index.ts';
import { connect, type HubOptions, hubCommand } from '../hub.ts';
import { type OutputOptions, outputOption, wholeNumber } from '../options.ts';
import { printChanges, printImpact } from '../output/changes.ts';
import { printData } from '../output/data.ts';
import { printTable } from '../output/table.ts';
import { parseName } from '../targets.ts';
import { note } from '../terminal.ts';
import { REVISIONS } from '../views/columns.ts';

interface Options extends HubOptions, OutputOptions {
  revision?: number;
}

export function register(program: Command): void {
  hubCommand(program, 'history', "List a cluster's revisions, or show what one changed")
    .argument('<cluster...>', "the cluster's name")
    .option('--revision <n>', 'show this one; with -o, its document and all that it rendered', wholeNumber)
    .addOption(outputOption())
    .action(run);
}

async function showRevision(client: FleetconfClient, name: string, number: number, { output }: Options): Promise<void> {
  const revision = await client.getRevision(name, number);
  if (output) return printData(output, revision);
  printTable([revision], REVISIONS);
  const { from, diff } = await client.diffRevisions(name, number);
  if (from === 0) note('The hub has no revision before it, so all of it is shown as new');
  printChanges(diff);
  printImpact(revision.impact);
}

async function run(args: string[], options: Options): Promise<void> {
  const name = parseName(args, 'cluster');
  const client = connect(options);
  if (options.revision !== undefined) return showRevision(client, name, options.revision, options);
  const items = await client.listRevisions(name).all();
  if (options.output) await printData(options.output, { items });
  else printTable(items, REVISIONS);
}
