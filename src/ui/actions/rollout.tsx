import type { Rollout } from '../../contract/index.ts';
import { countOf, isRollback } from '../../domain/delivery/progress.ts';
import { findUndo } from '../../hub/profiles/write.ts';
import { abortRollout, approveRollout, pauseRollout, resumeRollout } from '../../hub/rollouts/control.ts';
import { getRollout } from '../../hub/rollouts/read.ts';
import { rolloutLink } from '../links.ts';
import { DryRunCard, factsOf } from '../parts/preview.tsx';
import { isOpen, Progress, rolloutOrRollback, rolloutTitle } from '../parts/rollout.tsx';
import { lacksApprovals } from '../parts/status.tsx';
import { queryNumber, readName, readQuery } from '../request.ts';
import type { Actions } from './action.tsx';

interface RolloutSubject extends Rollout {
  /** The wave to approve, counted from 0. */
  wave: number | undefined;
  /** The id of the rollback of this rollout, if it had completed. */
  undoneBy: string | undefined;
}

const goesBack = ({ direction }: Rollout): boolean => direction === 'back';

export const ROLLOUT_ACTIONS: Actions<RolloutSubject, Rollout> = {
  section: 'Rollouts',
  async load(c) {
    const [{ hub }, { caller }] = [c.env, c.var.visitor];
    const rollout = await getRollout(hub, caller, readName(c, 'rollout'));
    const wave = readQuery(c, { approve: queryNumber.min(1) }).approve;
    const undoneBy = rollout.state === 'completed' ? await findUndo(hub, caller, rollout) : undefined;
    return { ...rollout, wave: wave ? wave - 1 : (rollout.awaitsApproval ?? undefined), undoneBy };
  },
  title: rolloutTitle,
  link: ({ id }) => rolloutLink(id),
  auditNames: ({ id, profile }) => [id, profile],
  review: ({ preview }, rollout, { lead }) => ({
    view: (
      <DryRunCard lead={lead(rollout)} preview={preview}>
        <div class="entry">
          <Progress {...rollout} />
          {rollout.reason && <p class="message">{rollout.reason}</p>}
        </div>
      </DryRunCard>
    ),
    // Progress is left out, so that a running rollout can be paused or aborted. The time tells one pause from the next.
    facts: [
      rollout.state,
      rollout.direction,
      rollout.state === 'paused' && rollout.updatedAt,
      preview && factsOf(preview),
    ],
  }),
  byVerb: {
    approve: {
      label: () => 'Approve the wave',
      permission: 'approveRollout',
      applies: ({ awaitsApproval }) => awaitsApproval !== null,
      done: ({ waves, wave = -1 }) =>
        waves[wave] !== undefined && !lacksApprovals(waves[wave].approvals) && `Wave ${wave + 1} has its approvals`,
      target: ({ wave = 0 }) => ({ approve: wave + 1 }),
      lead: ({ wave = 0 }) => `You vouch for the waves so far, and for what wave ${wave + 1} and those after it get.`,
      command: ({ id }) => `fleetconf rollout approve ${id}`,
      run: ({ id, wave, state }, hub, actor, dryRun) =>
        approveRollout(hub, actor, id, { wave, dryRun, ifState: state }),
    },
    pause: {
      label: (rollout) => `Pause the ${rolloutOrRollback(rollout)}`,
      permission: 'pauseRollout',
      applies: isOpen,
      done: ({ state }) => state === 'paused' && 'The rollout is paused',
      lead: (rollout) =>
        `No further cluster ${isRollback(rollout) ? 'is taken back' : 'gets the change'}. Those that were moved go on applying.`,
      command: ({ id }) => `fleetconf rollout pause ${id}`,
      run: ({ id, state }, hub, actor, dryRun) => pauseRollout(hub, actor, id, { dryRun, ifState: state }),
    },
    resume: {
      label: (rollout) => `Resume the ${rolloutOrRollback(rollout)}`,
      permission: 'resumeRollout',
      applies: isOpen,
      done: ({ state }) => (state === 'running' || state === 'rolling-back') && 'The rollout is not paused',
      lead: (rollout) =>
        `The ${rolloutOrRollback(rollout)} goes on.${goesBack(rollout) ? '' : ' Failed clusters are judged again.'}`,
      command: ({ id }) => `fleetconf rollout resume ${id}`,
      run: ({ id, state }, hub, actor, dryRun) => resumeRollout(hub, actor, id, { dryRun, ifState: state }),
    },
    'skip-failed': {
      label: () => 'Skip the failed',
      permission: 'resumeRollout',
      grave: true,
      applies: (rollout) => isOpen(rollout) && countOf(rollout.waves, 'failed') > 0,
      done: ({ state, waves }) =>
        state !== 'paused' &&
        countOf(waves, 'failed') === 0 &&
        countOf(waves, 'skipped') > 0 &&
        'No failed cluster is left',
      lead: (rollout) => `The failed clusters stay as they are, and the ${rolloutOrRollback(rollout)} goes on.`,
      command: ({ id }) => `fleetconf rollout resume ${id} --skip-failed`,
      run: ({ id, state }, hub, actor, dryRun) =>
        resumeRollout(hub, actor, id, { skipFailed: true, dryRun, ifState: state }),
    },
    abort: {
      label: () => 'Abort',
      permission: 'abortRollout',
      grave: true,
      applies: isOpen,
      done: ({ state }) => state === 'aborted' && 'The rollout is aborted',
      lead: (rollout) =>
        `${isRollback(rollout) ? 'The rollback ends half-way' : 'The rollout ends, and cannot be resumed'}. Every cluster keeps what it has, and a migration that has begun is finished.`,
      command: ({ id }) => `fleetconf rollout abort ${id}`,
      run: ({ id, state }, hub, actor, dryRun) => abortRollout(hub, actor, id, { dryRun, ifState: state }),
    },
    'roll-back': {
      label: () => 'Roll back',
      permission: 'abortRollout',
      grave: true,
      // A paused rollback is resumed instead.
      applies: (rollout) => !rollout.undo && !rollout.supersededBy && !(isOpen(rollout) && goesBack(rollout)),
      done: ({ state, undoneBy }) =>
        (state === 'rolling-back' || state === 'rolled-back' || undoneBy !== undefined) &&
        'Its rollback has been started',
      lead: ({ state }) =>
        `The clusters that have the change go back, wave by wave. Revert it in git too.${state === 'running' ? ' If the rollout moves on faster than you can read this, pause it first.' : ''}`,
      command: ({ id }) => `fleetconf rollout abort ${id} --rollback`,
      run: ({ id, state }, hub, actor, dryRun) =>
        abortRollout(hub, actor, id, { rollback: true, dryRun, ifState: state }),
      resultLink: ({ undoneBy }) => undoneBy && rolloutLink(undoneBy),
    },
  },
};
