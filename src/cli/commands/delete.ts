import type { Command } from 'commander';
import { CliError } from '../exit.ts';
import { connect, type HubOptions, hubCommand, ifExists } from '../hub.ts';
import { MANIFEST_KINDS, type Manifest, readManifests } from '../input/manifests.ts';
import { type FileOptions, filenameOption, type WriteOptions, withWriteOptions } from '../options.ts';
import { carryOut, confirmRisks, printStep, writeStep } from '../plan/show.ts';
import type { Step } from '../plan/step.ts';
import { DELETIONS } from '../plan/writes.ts';
import { parseTargets } from '../targets.ts';

interface Options extends HubOptions, FileOptions, WriteOptions {
  ignoreNotFound?: boolean;
}

type Target = Pick<Manifest, 'kind' | 'name'>;

export function register(program: Command): void {
  withWriteOptions(hubCommand(program, 'delete', 'Deregister clusters, or delete profiles or pools'))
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
  const plan = ({ kind, name }: Target): Promise<Step | undefined> => {
    const step = DELETIONS[kind](client, name);
    return options.ignoreNotFound ? ifExists(step) : step;
  };
  const ofKind = (wanted: Target['kind']): Target[] => targets.filter(({ kind }) => kind === wanted);

  // Clusters go first: they are then spared a profile's withdrawal, and their allocations leave the pools.
  const clusters: Step[] = [];
  for (const target of ofKind('cluster')) clusters.push(...[await plan(target)].filter((step) => step !== undefined));
  if (!options.dryRun) await confirmRisks(clusters, options);
  for (const step of clusters) await (options.dryRun ? printStep(step) : writeStep(step));

  for (const target of [...ofKind('profile'), ...ofKind('pool')]) {
    const step = await plan(target);
    if (step) await carryOut(step, options);
  }
}
