// The commands that change resources without files or a stored plan.

import type { Command } from 'commander';
import { type AdoptedCluster, type FleetconfClient, HubError, type RolledBackCluster } from '../../client/index.ts';
import { holdsSecrets } from '../../domain/evaluation/redact.ts';
import {
  applyWrites,
  isChange,
  type PlannedWrite,
  planClusterWrite,
  planDeletion,
  planProfileRollback,
} from '../direct-write.ts';
import { CliError, WARNING } from '../errors.ts';
import { connect, type HubOptions, hubCommand, ifExists } from '../hub.ts';
import { MANIFEST_KINDS, type Manifest, type ManifestKind, readManifests } from '../input/manifests.ts';
import {
  allowOption,
  CLUSTER_ARGUMENT,
  type FileOptions,
  filenameOption,
  forceOption,
  type OutputOptions,
  outputOption,
  parseName,
  parseTarget,
  parseTargets,
  parseWholeNumber,
  reasonOption,
  recursiveOption,
  type WriteFlags,
  withWriteFlags,
} from '../options.ts';
import { printData } from '../output/table.ts';
import { keepOutputForData, note } from '../terminal.ts';

interface RollbackOptions extends HubOptions, WriteFlags {
  toRevision?: number;
  force?: boolean;
  now?: boolean;
}

interface DeleteOptions extends HubOptions, FileOptions, WriteFlags {
  ignoreNotFound?: boolean;
}

interface AdoptOptions extends HubOptions, WriteFlags, OutputOptions {
  drift?: boolean;
}

type Target = Pick<Manifest, 'kind' | 'name'>;

export function register(program: Command): void {
  const command = (name: string, description: string): Command =>
    withWriteFlags(hubCommand(program, name, description))
      .addOption(allowOption())
      .addOption(reasonOption())
      .option('--commit <id>', 'Record this commit in the audit feed');

  command('rollback', "Undo the last change of a cluster's own document, or of a profile")
    .argument('<target...>', "A cluster's name, or profile/NAME")
    .option('--to-revision <n>', 'Return to this revision instead. `history` lists them', parseWholeNumber)
    .option('--now', "As an admin, with --reason, bypass a cluster's maintenance window and the limits on disruption")
    .addOption(forceOption())
    .action(rollback);
  command('delete', 'Deregister clusters, or delete profiles, pools or policies')
    .argument('[targets...]', 'What to delete, as KIND NAME... or KIND/NAME...')
    .addOption(filenameOption('Delete the resources that this file or folder holds. May be repeated'))
    .addOption(recursiveOption())
    .option('--ignore-not-found', 'Succeed if a resource is gone already')
    .action(remove);
  command('adopt', "Make what a cluster's agent observes that cluster's document")
    .argument('<cluster...>', CLUSTER_ARGUMENT)
    .option('--drift', "Take only what was changed by hand. With -o, print that as a patch for the cluster's file")
    .addOption(outputOption())
    .action(adopt);
}

async function planRollback(
  client: FleetconfClient,
  name: string,
  { toRevision, force, now, reason }: RollbackOptions,
): Promise<PlannedWrite & { reply: RolledBackCluster; base: number }> {
  const write = await planClusterWrite(client, name, (conditions) =>
    client.rollBackCluster(name, toRevision, { ...conditions, force, now, reason }),
  );
  const remark =
    toRevision === undefined
      ? `it is rolled back already, to revision ${write.reply.to}`
      : `its own document is that of revision ${toRevision}; a profile's change takes rollback profile/NAME`;
  return { ...write, remark };
}

/** Says which change is undone when that is not the newest revision, since the user may have meant another. */
async function noteOlderChange(client: FleetconfClient, name: string, revision: number): Promise<void> {
  const { cause, actor, createdAt } = await client.getRevision(name, revision);
  note(
    `The last change of the own document of cluster/${name} is revision ${revision} (${cause} by ${actor}, ${createdAt}). `,
    'What profiles have changed since then stays',
  );
}

async function rollBackCluster(client: FleetconfClient, name: string, options: RollbackOptions): Promise<void> {
  try {
    const write = await planRollback(client, name, options);
    const { undoes } = write.reply;
    if (undoes !== undefined && undoes < write.base) await noteOlderChange(client, name, undoes);
    await applyWrites([write], options);
  } catch (error) {
    // If two people roll back at once, the second gets a 412. That is no error if the rollback is already done.
    const again =
      error instanceof HubError && error.problem?.status === 412 && (await planRollback(client, name, options));
    if (!again || isChange(again)) throw error;
    await applyWrites([again], options);
  }
}

async function rollback(args: string[], options: RollbackOptions): Promise<void> {
  const { kind, name } = parseTarget(args, ['cluster', 'profile']);
  if (kind === 'cluster') return rollBackCluster(connect(options), name, options);
  if (options.now) throw new CliError("--now is for one cluster. A profile's rollback keeps to the limits");
  await applyWrites([await planProfileRollback(connect(options), name, options.toRevision)], options);
}

async function targetsOf(args: string[], options: DeleteOptions): Promise<Target[]> {
  if (options.filename && args.length === 0) return readManifests([], options);
  const { kind, names } = args.length > 0 ? parseTargets(args, MANIFEST_KINDS) : { kind: undefined, names: [] };
  if (!kind || names.length === 0 || options.filename) {
    throw new CliError('Say what to delete, either as in `delete cluster NAME` or with -f FILE');
  }
  return names.map((name) => ({ kind, name }));
}

async function remove(args: string[], options: DeleteOptions): Promise<void> {
  const targets = await targetsOf(args, options);
  const client = connect(options);
  const ofKind = (wanted: ManifestKind): Target[] => targets.filter(({ kind }) => kind === wanted);
  // Clusters go first, so that deleting a profile does not change them, and their allocations no longer block a pool.
  // They share one confirmation. Any other deletion is planned once those before it are done.
  const others = [...ofKind('profile'), ...ofKind('pool'), ...ofKind('policy')];
  for (const batch of [ofKind('cluster'), ...others.map((target) => [target])]) {
    const writes: PlannedWrite[] = [];
    for (const { kind, name } of batch) {
      const planning = planDeletion(client, kind, name);
      const write = await (options.ignoreNotFound ? ifExists(planning) : planning);
      if (write) writes.push(write);
    }
    await applyWrites(writes, options);
  }
}

function noteLeftOut({ unknownFields, leftOut = [] }: AdoptedCluster): void {
  const lines = [
    ...unknownFields.map((path) => `${path}: fleetconf does not know it, so it stays with the cluster`),
    ...leftOut.map(({ object, reason }) => `${object}: ${reason}. To keep a change there, write it into the document`),
  ];
  for (const line of lines) note({ text: 'left out: ', style: 'yellow' }, line);
}

async function adopt(args: string[], options: AdoptOptions): Promise<void> {
  const { drift, output } = options;
  if (output && !drift) throw new CliError('-o prints the patch that --drift makes. Add --drift');
  if (output) keepOutputForData();
  const name = parseName(args, 'cluster');
  const client = connect(options);
  // The agent may report between the dry run and the write, so the patch is that of the last reply.
  let last: AdoptedCluster | undefined;
  const write = await planClusterWrite(client, name, async (conditions) => {
    last = await client.adoptCluster(name, { ...conditions, drift });
    return last;
  });
  noteLeftOut(write.reply);
  const remark = drift ? "its agent's last report has no change by hand left to take" : undefined;
  await applyWrites([{ ...write, remark }], options);
  if (!output || !last) return;
  const withVars = { objects: undefined, ...last.patch, vars: last.vars };
  if (holdsSecrets(withVars)) note(WARNING, "The patch holds a credential or a variable's value. Keep that out of git");
  printData(output, last.patch);
}
