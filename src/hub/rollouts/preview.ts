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
import type { RolloutRow } from '../../store/tables/rollouts.ts';
import { authorise, type Caller } from '../access/caller.ts';
import { type ClusterPreview, Previewer, summarise } from '../changes/preview.ts';
import type { DryRunMode, Hub } from '../core/hub.ts';
import { findRollout, getRollout } from './read.ts';

const HAS_FAILED = fleetFinding(
  'rollout-has-failures',
  '',
  'The cluster has failed this rollout, which goes on all the same.',
);

export interface RolloutCommandOptions {
  dryRun?: DryRunMode;
  /**
   * The state in which the caller saw the rollout. The command is refused in any other, where it may mean something
   * else.
   */
  ifState?: RolloutState;
}

/** Previews the moves that `rollout` has yet to make, were its row as given. `members` default to the stored ones. */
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
    async function* changes(): AsyncGenerator<ClusterPreview> {
      // A pause also stops a migration between two steps, and whatever ends the pause lets that go on.
      yield* previewer.waitingRevisions(paused.map(({ name }) => name));
      const waves = new Map(queued.map(({ cluster, wave }) => [cluster, wave]));
      for await (const move of previewer.moves(rollout, [...waves.keys()], true)) {
        const unapproved = goesBack(rollout) ? undefined : approvalWait(rollout, waves.get(move.name) as number);
        yield { ...move, wait: unapproved ?? move.wait };
      }
    }
    const preview = await summarise(changes(), rollout.policy);
    const failed = all.filter(
      ({ state, backRevision }) => state === 'failed' && backRevision === null && !goesBack(rollout),
    );
    const warnings = [{ ...HAS_FAILED, clusters: failed.map(({ cluster }) => cluster) }, ...preview.warnings];
    // This drops the warning that a wave selects no cluster, which is normal once the wave is over.
    return { ...preview, warnings: warnings.filter(({ clusters }) => clusters.length > 0) };
  });
}

/** Answers a dry run with the rollout as it is, and a preview of what would follow if its row were `after`. */
export async function previewCommand(
  hub: Hub,
  caller: Caller,
  dryRun: DryRunMode,
  after: RolloutRow,
  members?: readonly Member[],
): Promise<Rollout> {
  const rollout = await getRollout(hub, caller, after.id);
  return dryRun === 'check' ? rollout : { ...rollout, preview: await previewMoves(hub, after, members) };
}

/**
 * The rollout's change, as its plan and later writes showed it. If none is stored, this previews the remaining moves.
 */
export async function getRolloutChange(hub: Hub, caller: Caller, id: string): Promise<Preview> {
  authorise(caller, 'getRolloutChange');
  const rollout = await findRollout(hub.store.db, caller, id);
  const planned = await findChange(hub.store.db, id);
  if (planned) return presentChange(planned, await groupByChange(hub.store.db, id));
  return previewMoves(hub, rollout, goesBack(rollout) ? [] : undefined);
}
