import type { Rollout } from '../../contract/index.ts';
import { countOf, isRollback } from '../../domain/delivery/progress.ts';
import { findUndo } from '../../hub/profiles/rollback.ts';
import { approveRollout } from '../../hub/rollouts/approve.ts';
import { abortRollout, pauseRollout, resumeRollout } from '../../hub/rollouts/control.ts';
import { getRollout } from '../../hub/rollouts/read.ts';
import { rolloutLink } from '../links.ts';
import { DryRun, factsOf } from '../parts/preview.tsx';
import { lacksApprovals } from '../parts/status.tsx';
import { isOpen, nounOf, Progress, profileNames } from '../parts/waves.tsx';
import { readName, readQuery, wholeNumber } from '../query.ts';
import type { Actions } from './action.tsx';

interface RolloutSubject extends Rollout {
  /** The wave to approve, counted from 0. */
  wave: number | undefined;
  /** The rollout that takes this completed one back. */
  undoneBy: string | undefined;
}

const goesBack = ({ direction }: Rollout): boolean => direction === 'back';
const wordFor = (rollout: Rollout): string => (isRollback(rollout) ? 'rollback' : 'rollout');

export const ROLLOUT_ACTIONS: Actions<RolloutSubject, Rollout> = {
  section: 'Rollouts',
  async load(c) {
    const [{ hub }, { caller }] = [c.env, c.var.visitor];
    const rollout = await getRollout(hub, caller, readName(c, 'rollout'));
    const wave = readQuery(c, { approve: wholeNumber.min(1) }).approve;
    const undoneBy = rollout.state === 'completed' ? await findUndo(hub, caller, rollout) : undefined;
    return { ...rollout, wave: wave ? wave - 1 : (rollout.awaitsApproval ?? undefined), undoneBy };
  },
  title: (rollout) => `${nounOf(rollout)} of ${profileNames(rollout)}`,
  link: ({ id }) => rolloutLink(id),
  auditNames: ({ id, profile }) => [id, profile],
  review: ({ preview }, rollout, { lead }) => ({
    view: (
      <DryRun lead={lead(rollout)} preview={preview}>
        <div class="entry">
          <Progress {...rollout} />
          {rollout.reason && <p class="message">{rollout.reason}</p>}
        </div>
      </DryRun>
    ),
    // A brake must hold on a rollout that moves, so how far that has come is left out. A newer pause is another one.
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
      label: (rollout) => `Pause the ${wordFor(rollout)}`,
      permission: 'pauseRollout',
      applies: isOpen,
      done: ({ state }) => state === 'paused' && 'The rollout is paused',
      lead: (rollout) =>
        `No further cluster ${isRollback(rollout) ? 'is taken back' : 'gets the change'}. Those that were moved go on applying.`,
      command: ({ id }) => `fleetconf rollout pause ${id}`,
      run: ({ id, state }, hub, actor, dryRun) => pauseRollout(hub, actor, id, { dryRun, ifState: state }),
    },
    resume: {
      label: (rollout) => `Resume the ${wordFor(rollout)}`,
      permission: 'resumeRollout',
      applies: isOpen,
      done: ({ state }) => (state === 'running' || state === 'rolling-back') && 'The rollout is not paused',
      lead: (rollout) =>
        `The ${wordFor(rollout)} goes on.${goesBack(rollout) ? '' : ' Failed clusters are judged again.'}`,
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
      lead: (rollout) => `The failed clusters stay as they are, and the ${wordFor(rollout)} goes on.`,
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
