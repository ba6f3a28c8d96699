import type { Command } from 'commander';
import { CliError, EXIT } from '../exit.ts';
import { connect, type HubOptions, hubCommand } from '../hub.ts';
import { forceOption, type WriteOptions, wholeNumber, withWriteOptions } from '../options.ts';
import { carryOut } from '../plan/show.ts';
import { planClusterWrite } from '../plan/writes.ts';
import { parseName } from '../targets.ts';

interface Options extends HubOptions, WriteOptions {
  toRevision?: number;
  force?: boolean;
}

export function register(program: Command): void {
  withWriteOptions(hubCommand(program, 'rollback', "Return a cluster to an earlier revision's document"))
    .argument('<cluster...>', "the cluster's name")
    .option('--to-revision <n>', 'one that `history` lists (default: the one before the newest)', wholeNumber)
    .addOption(forceOption())
    .action(run);
}

async function run(args: string[], options: Options): Promise<void> {
  const name = parseName(args, 'cluster');
  const client = connect(options);
  const [, previous] = await client.listRevisions(name, { limit: 2 }).all(2);
  const revision = options.toRevision ?? previous?.revision;
  if (revision === undefined) throw new CliError(`cluster/${name} has no earlier revision`, EXIT.no);
  const step = await planClusterWrite(client, name, (write) =>
    client.rollBackCluster(name, revision, { ...write, force: options.force }),
  );
  const remark = `its own document is that of revision ${revision}; a profile's change is undone in the profile`;
  await carryOut({ ...step, remark }, options);
}
