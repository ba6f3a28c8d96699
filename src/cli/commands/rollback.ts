import type { Command } from 'commander';
import type { FleetconfClient } from '../../client/index.ts';
import { rolledBackTo } from '../../domain/changes/change.ts';
import { withObjectMap } from '../../domain/cluster/object-list.ts';
import { diffJson } from '../../domain/evaluation/diff.ts';
import { sameJson } from '../../domain/json/value.ts';
import { stepOf } from '../../domain/kinds/objects/known/index.ts';
import { CliError, EXIT } from '../exit.ts';
import { connect, type HubOptions, hubCommand } from '../hub.ts';
import { forceOption, type WriteFlags, wholeNumber, withDirectWriteFlags } from '../options.ts';
import { carryOut } from '../plan/show.ts';
import { planClusterWrite, planProfileRollback } from '../plan/writes.ts';
import { parseTarget } from '../targets.ts';
import { say } from '../terminal.ts';

/** More revisions than a procedure makes. */
const LOOK_BACK = 10;
const SET_BY_STEPS = /\.(?:migration|ipsecConfig)\b/;

interface Options extends HubOptions, WriteFlags {
  toRevision?: number;
  force?: boolean;
}

export function register(program: Command): void {
  withDirectWriteFlags(hubCommand(program, 'rollback', 'Return a cluster or a profile to an earlier revision'))
    .argument('<target...>', "a cluster's name, or profile/NAME")
    .option(
      '--to-revision <n>',
      'one that `history` lists (default: the one before; for a profile, its whole newest rollout is undone)',
      wholeNumber,
    )
    .addOption(forceOption())
    .action(run);
}

/** The newest revision before `revision` whose own document is not `own`. */
async function beforeOwnWrite(
  client: FleetconfClient,
  name: string,
  revision: number,
  own: unknown,
): Promise<number | undefined> {
  for (const listed of await client.listRevisions(name, { limit: LOOK_BACK }).all(LOOK_BACK)) {
    if (listed.revision >= revision) continue;
    if (!sameJson((await client.getRevision(name, listed.revision)).document, own)) return listed.revision;
  }
  return undefined;
}

/** A cluster's rollback restores only its own document, so it refuses where that is the same and the rest is not. */
async function refuseOthersChange(client: FleetconfClient, name: string, revision: number): Promise<void> {
  const { revision: newest, sources } = await client.getEffectiveDocument(name);
  const [then, now] = await Promise.all([client.getRevision(name, revision), client.getRevision(name, newest)]);
  if (!sameJson(then.document, now.document) || sameJson(then.effective, now.effective)) return;
  const paths = diffJson(withObjectMap(then.effective, stepOf), withObjectMap(now.effective, stepOf)).map(
    ({ path }) => path,
  );
  const setters = Object.entries(sources).filter(([field]) =>
    paths.some((path) => field.startsWith(path) || path.startsWith(field)),
  );
  // A field that a profile has dropped has no source. The cause then names the profile.
  const named = [...new Set(setters.map(([, source]) => source))].filter((source) => source !== 'cluster');
  const since = `What changed in cluster/${name} since revision ${revision} came from`;
  const commands = (named.length > 0 ? named : ['profile/NAME']).map((target) => `fleetconf rollback ${target}`);
  const isStep = named.length === 0 && now.effective.procedures && paths.some((path) => SET_BY_STEPS.test(path));
  const earlier = isStep && (await beforeOwnWrite(client, name, revision, now.document));
  if (earlier) {
    const wayOut = `To migrate back, run: fleetconf rollback ${name} --to-revision ${earlier}`;
    throw new CliError(`${since} its MTU migration (${now.cause}). ${wayOut}`, EXIT.no);
  }
  throw new CliError(
    `${since} a profile (${now.cause}). Undo it with: ${commands.join(', or ')}. If that was a rollback itself, add --to-revision`,
    EXIT.no,
  );
}

async function run(args: string[], options: Options): Promise<void> {
  const { kind, name } = parseTarget(args, ['cluster', 'profile']);
  const client = connect(options);
  if (kind === 'profile') return carryOut([await planProfileRollback(client, name, options.toRevision)], options);
  const [newest, previous] = await client.listRevisions(name, { limit: 2 }).all(2);
  const done = options.toRevision === undefined ? rolledBackTo(newest?.cause) : undefined;
  // The revision before a rollback is the one that someone has just rejected.
  if (done !== undefined) return say(`cluster/${name} unchanged (it is rolled back already, to revision ${done})`);
  const revision = options.toRevision ?? previous?.revision;
  if (revision === undefined) throw new CliError(`cluster/${name} has no earlier revision`, EXIT.no);
  const write = await planClusterWrite(client, name, (conditions) =>
    client.rollBackCluster(name, revision, { ...conditions, force: options.force }),
  );
  if (!write.reply.changed) await refuseOthersChange(client, name, revision);
  const remark = `its own document is that of revision ${revision}`;
  await carryOut([{ ...write, remark }], options);
}
