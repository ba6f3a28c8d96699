import type { Command } from 'commander';
import { type FleetconfClient, HubError, type RolledBackCluster } from '../../client/index.ts';
import { CliError, EXIT } from '../exit.ts';
import { connect, type HubOptions, hubCommand } from '../hub.ts';
import { forceOption, type WriteFlags, wholeNumber, withDirectWriteFlags } from '../options.ts';
import { isChange, type PlannedWrite } from '../plan/planned-write.ts';
import { carryOut } from '../plan/show.ts';
import { planClusterWrite, planProfileRollback } from '../plan/writes.ts';
import { parseTarget } from '../targets.ts';
import { note } from '../terminal.ts';

interface Options extends HubOptions, WriteFlags {
  toRevision?: number;
  force?: boolean;
  now?: boolean;
}

export function register(program: Command): void {
  withDirectWriteFlags(
    hubCommand(program, 'rollback', "Undo the last change of a cluster's own document, or of a profile"),
  )
    .argument('<target...>', "a cluster's name, or profile/NAME")
    .option('--to-revision <n>', 'return to one that `history` lists instead', wholeNumber)
    .option('--now', "an admin's way past a cluster's window and the limits, which takes --reason")
    .addOption(forceOption())
    .action(run);
}

async function planRollback(
  client: FleetconfClient,
  name: string,
  { toRevision, force, now, reason }: Options,
): Promise<PlannedWrite & { reply: RolledBackCluster }> {
  const write = await planClusterWrite(client, name, (conditions) =>
    client.rollBackCluster(name, toRevision, { ...conditions, force, now, reason }),
  );
  const remark =
    toRevision === undefined
      ? `it is rolled back already, to revision ${write.reply.to}`
      : `its own document is that of revision ${toRevision}; a profile's change takes rollback profile/NAME`;
  return { ...write, remark };
}

/** The change may be an old one, and then is not what the responder is looking for. */
async function noteOlderChange(client: FleetconfClient, name: string, revision: number): Promise<void> {
  const { cause, actor, createdAt } = await client.getRevision(name, revision);
  note(
    `The last change of the own document of cluster/${name} is revision ${revision} (${cause} by ${actor}, ${createdAt}). `,
    'What profiles have changed since then stays',
  );
}

async function rollBackCluster(client: FleetconfClient, name: string, options: Options): Promise<void> {
  try {
    const write = await planRollback(client, name, options);
    const { undoes } = write.reply;
    if (undoes !== undefined && undoes < write.base) await noteOlderChange(client, name, undoes);
    await carryOut([write], options);
  } catch (error) {
    // Of two people who roll back at the same moment, the second finds it done.
    const again =
      error instanceof HubError && error.problem?.status === 412 && (await planRollback(client, name, options));
    if (!again || isChange(again)) throw error;
    await carryOut([again], options);
  }
}

async function run(args: string[], options: Options): Promise<void> {
  const { kind, name } = parseTarget(args, ['cluster', 'profile']);
  if (kind === 'cluster') return rollBackCluster(connect(options), name, options);
  if (options.now) throw new CliError("--now is for one cluster. A profile's rollback keeps to the limits", EXIT.usage);
  await carryOut([await planProfileRollback(connect(options), name, options.toRevision)], options);
}
