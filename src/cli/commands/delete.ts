import type { Command } from 'commander';
import { CliError } from '../exit.ts';
import { connect, type HubOptions, hubCommand, ifExists } from '../hub.ts';
import { MANIFEST_KINDS, type Manifest, readManifests } from '../input/manifests.ts';
import { type FileOptions, filenameOption, type WriteFlags, withDirectWriteFlags } from '../options.ts';
import type { PlannedWrite } from '../plan/planned-write.ts';
import { carryOut } from '../plan/show.ts';
import { DELETIONS } from '../plan/writes.ts';
import { parseTargets } from '../targets.ts';

interface Options extends HubOptions, FileOptions, WriteFlags {
  ignoreNotFound?: boolean;
}

type Target = Pick<Manifest, 'kind' | 'name'>;

export function register(program: Command): void {
  withDirectWriteFlags(hubCommand(program, 'delete', 'Deregister clusters, or delete profiles, pools or policies'))
    .argument('[targets...]', 'KIND NAME... or KIND/NAME...')
    .addOption(filenameOption('delete what this file or folder holds'))
    .option('-R, --recursive', 'read the folders within folders')
    .option('--ignore-not-found', 'succeed where it is gone already')
    .action(run);
}

async function targetsOf(args: string[], options: Options): Promise<Target[]> {
  if (options.filename && args.length === 0) return readManifests([], options);
  const { kind, names } = args.length > 0 ? parseTargets(args, MANIFEST_KINDS) : { kind: undefined, names: [] };
  if (!kind || names.length === 0 || options.filename) {
    throw new CliError('Say what to delete, either as in `delete cluster NAME` or with -f FILE');
  }
  return names.map((name) => ({ kind, name }));
}

async function run(args: string[], options: Options): Promise<void> {
  const targets = await targetsOf(args, options);
  const client = connect(options);
  const plan = ({ kind, name }: Target): Promise<PlannedWrite | undefined> => {
    const write = DELETIONS[kind](client, name);
    return options.ignoreNotFound ? ifExists(write) : write;
  };
  const ofKind = (wanted: Target['kind']): Target[] => targets.filter(({ kind }) => kind === wanted);

  // Clusters go first, so that deleting a profile does not change them, and their allocations no longer block a pool.
  const clusters: PlannedWrite[] = [];
  for (const target of ofKind('cluster')) clusters.push(...[await plan(target)].filter((write) => write !== undefined));
  await carryOut(clusters, options);

  for (const target of [...ofKind('profile'), ...ofKind('pool'), ...ofKind('policy')]) {
    const write = await plan(target);
    if (write) await carryOut([write], options);
  }
}
