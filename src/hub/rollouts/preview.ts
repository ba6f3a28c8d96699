// What a rollout's clusters will get: the hub's answer to "what does this change?" and to a command's dry run.
import type { Preview, Rollout, RolloutState } from '../../contract/index.ts';
import { presentChange } from '../../domain/changes/member-change.ts';
import type { Member } from '../../domain/delivery/state.ts';
import { goesBack, isQueuedIn } from '../../domain/delivery/summary.ts';
import { approvalWait } from '../../domain/delivery/waves.ts';
import { fleetFinding } from '../../domain/findings/fleet-rules.ts';
import { includesRollout, unsettledRolloutOf } from '../../domain/profiles/catalog.ts';
import { findPausedProcedures } from '../../store/delivery.ts';
import { groupByChange, listMembers } from '../../store/members.ts';
import { loadCatalog } from '../../store/profiles.ts';
import { findChange } from '../../store/rollouts.ts';
import type { Db } from '../../store/store.ts';
import type { RolloutRow } from '../../store/tables/rollouts.ts';
import { authorise } from '../access/actions.ts';
import type { Caller } from '../access/caller.ts';
import { Previewer, type Released, summarise } from '../changes/preview.ts';
import { HubError } from '../core/error.ts';
import type { DryRun, Hub } from '../core/hub.ts';
import { findRollout, getRollout } from './read.ts';

const HAS_FAILED = fleetFinding(
  'rollout-has-failures',
  '',
  'The cluster has failed this rollout, which goes on all the same.',
);

export interface CommandOptions {
  dryRun?: DryRun;
  /** The state in which the caller saw the rollout. In any other, the command may mean something else. */
  ifState?: RolloutState;
}

export async function findCommanded(db: Db, caller: Caller, id: string, ifState?: RolloutState): Promise<RolloutRow> {
  const rollout = await findRollout(db, caller, id);
  if (rollout.state === (ifState ?? rollout.state)) return rollout;
  throw new HubError('precondition-failed', `Rollout ${id} is ${rollout.state} by now, so nothing was done`);
}

async function* withApprovalWaits(
  rollout: RolloutRow,
  members: readonly Member[],
  moves: AsyncIterable<Released>,
): AsyncGenerator<Released> {
  const waits = new Map(
    goesBack(rollout) ? [] : members.map(({ cluster, wave }) => [cluster, approvalWait(rollout, wave)]),
  );
  for await (const move of moves) yield { ...move, wait: waits.get(move.name) ?? move.wait };
}

/** The moves that `rollout`, as it is given, has yet to make. `members` are by default all that it has. */
function previewMoves(hub: Hub, rollout: RolloutRow, members?: readonly Member[]): Promise<Preview> {
  return hub.store.transaction(async (tx) => {
    const stored = await loadCatalog(tx);
    const catalog = stored.map((profile) => (profile.rollout?.id === rollout.id ? { ...profile, rollout } : profile));
    const isUnsettled = stored.some((profile) => unsettledRolloutOf(profile)?.id === rollout.id);
    const all = isUnsettled ? (members ?? (await listMembers(tx, rollout.id))) : [];
    const queued = all.filter((member) => isQueuedIn(rollout, member)).sort((a, b) => a.wave - b.wave);
    const paused = (rollout.state === 'paused' ? [] : await findPausedProcedures(tx)).filter(
      ({ name, procedure }) =>
        includesRollout(rollout, procedure?.rollout ?? '') && !queued.some(({ cluster }) => cluster === name),
    );
    const previewer = new Previewer(hub, tx, catalog);
    async function* changes(): AsyncGenerator<Released> {
      // A pause also stops a migration between two steps, and whatever ends the pause lets that go on.
      yield* previewer.waitingRevisions(paused.map(({ name }) => name));
      const moves = previewer.moves(
        rollout,
        queued.map(({ cluster }) => cluster),
        true,
      );
      yield* withApprovalWaits(rollout, queued, moves);
    }
    const preview = await summarise(changes(), rollout.policy);
    const failed = all.filter(
      ({ state, backRevision }) => state === 'failed' && backRevision === null && !goesBack(rollout),
    );
    const warnings = [{ ...HAS_FAILED, clusters: failed.map(({ cluster }) => cluster) }, ...preview.warnings];
    // A wave that is over has no cluster left, which is no sign of a mistyped selector.
    return { ...preview, warnings: warnings.filter(({ clusters }) => clusters.length > 0) };
  });
}

/** The reply to a dry run: the rollout as it is, and what would follow if it were `after`. */
export async function previewCommand(
  hub: Hub,
  caller: Caller,
  dryRun: DryRun,
  after: RolloutRow,
  members?: readonly Member[],
): Promise<Rollout> {
  const rollout = await getRollout(hub, caller, after.id);
  return dryRun === 'check' ? rollout : { ...rollout, preview: await previewMoves(hub, after, members) };
}

/** As its plan and later writes showed it. Where that was not recorded, it is what its remaining moves forward will bring. */
export async function getRolloutChange(hub: Hub, caller: Caller, id: string): Promise<Preview> {
  authorise(caller, 'getRolloutChange');
  const rollout = await findRollout(hub.store.db, caller, id);
  const planned = await findChange(hub.store.db, id);
  if (planned) return presentChange(planned, await groupByChange(hub.store.db, id));
  return previewMoves(hub, rollout, goesBack(rollout) ? [] : undefined);
}
