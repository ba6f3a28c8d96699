import type { Child } from 'hono/jsx';
import type { Rollout } from '../../contract/index.ts';
import { countOf } from '../../domain/delivery/progress.ts';
import { approveRollout } from '../../hub/rollouts/approve.ts';
import { abortRollout, pauseRollout, resumeRollout } from '../../hub/rollouts/control.ts';
import { getRollout, getRollouts } from '../../hub/rollouts/read.ts';
import { plural } from '../format.ts';
import { rolloutLink } from '../links.ts';
import { Card, Facts } from '../parts/blocks.tsx';
import { dryRunOf } from '../parts/preview.tsx';
import { isOpen, profileNames, RolloutImpact } from '../parts/waves.tsx';
import { readName } from '../query.ts';
import type { Deeds } from './action.tsx';

export type SteeredRollout = Rollout & { isNewest: boolean };

/** For a brake, which moves no cluster and waits for no dry run. */
function outcome(rollout: Rollout, text: string): Child {
  const { waves } = rollout;
  return (
    <Card title="What happens">
      <p class="pad">{text}</p>
      <Facts
        facts={[
          ['Were given the change', plural(countOf(waves, 'released', 'passed', 'failed'), 'cluster')],
          ['Failed', plural(countOf(waves, 'failed'), 'cluster')],
          ['Yet to get it', plural(countOf(waves, 'pending'), 'cluster')],
          ['Impact of the change', <RolloutImpact {...rollout} />],
        ]}
      />
    </Card>
  );
}

function canGoBack({ state, undo, supersededBy, isNewest }: SteeredRollout): boolean {
  if (undo || supersededBy) return false;
  return state === 'completed' ? isNewest : state === 'running' || state === 'paused' || state === 'aborted';
}

export const ROLLOUT_ACTIONS: Deeds<SteeredRollout> = {
  section: 'Rollouts',
  async load(c) {
    const [{ hub }, { caller }] = [c.env, c.var.visitor];
    const rollout = await getRollout(hub, caller, readName(c, 'rollout'));
    const { items } = await getRollouts(hub, caller, { profile: rollout.profile, limit: 1 });
    return { ...rollout, isNewest: items[0]?.id === rollout.id };
  },
  title: (rollout) => `Rollout of ${profileNames(rollout)}`,
  link: ({ id }) => rolloutLink(id),
  byVerb: {
    approve: {
      label: 'Approve the wave',
      permission: 'approveRollout',
      isOffered: ({ awaitsApproval }) => awaitsApproval !== null,
      command: ({ id }) => `fleetconf rollout approve ${id}`,
      basis: ({ awaitsApproval }) => awaitsApproval,
      impact: async ({ id, awaitsApproval }, c, actor) =>
        dryRunOf(await approveRollout(c.env.hub, actor, id, { wave: awaitsApproval ?? undefined, dryRun: true })),
      run: ({ id, awaitsApproval }, c, actor) =>
        approveRollout(c.env.hub, actor, id, { wave: awaitsApproval ?? undefined }),
    },
    pause: {
      label: 'Pause the rollout',
      permission: 'pauseRollout',
      isOffered: (rollout) => isOpen(rollout) && rollout.state !== 'paused',
      command: ({ id }) => `fleetconf rollout pause ${id}`,
      impact: (rollout) => outcome(rollout, 'No further cluster is moved. Those that were moved go on applying.'),
      run: ({ id }, c, actor) => pauseRollout(c.env.hub, actor, id),
    },
    resume: {
      label: 'Resume the rollout',
      permission: 'resumeRollout',
      isOffered: ({ state }) => state === 'paused',
      command: ({ id }) => `fleetconf rollout resume ${id}`,
      basis: ({ updatedAt }) => updatedAt,
      impact: async ({ id }, c, actor) => dryRunOf(await resumeRollout(c.env.hub, actor, id, { dryRun: true })),
      run: ({ id }, c, actor) => resumeRollout(c.env.hub, actor, id),
    },
    'skip-failed': {
      label: 'Skip the failed',
      permission: 'resumeRollout',
      grave: true,
      isOffered: (rollout) => isOpen(rollout) && countOf(rollout.waves, 'failed') > 0,
      command: ({ id }) => `fleetconf rollout resume ${id} --skip-failed`,
      basis: ({ state, waves }) => [state, countOf(waves, 'failed')],
      impact: async ({ id }, c, actor) =>
        dryRunOf(await resumeRollout(c.env.hub, actor, id, { skipFailed: true, dryRun: true })),
      run: ({ id }, c, actor) => resumeRollout(c.env.hub, actor, id, { skipFailed: true }),
    },
    abort: {
      label: 'Abort',
      permission: 'abortRollout',
      grave: true,
      isOffered: isOpen,
      command: ({ id }) => `fleetconf rollout abort ${id}`,
      impact: (rollout) =>
        outcome(rollout, 'The rollout ends, and cannot be resumed. Every cluster keeps what it has.'),
      run: ({ id }, c, actor) => abortRollout(c.env.hub, actor, id, {}),
    },
    'roll-back': {
      label: 'Roll back',
      permission: 'abortRollout',
      grave: true,
      isOffered: canGoBack,
      command: ({ id }) => `fleetconf rollout abort ${id} --rollback`,
      basis: isOpen,
      impact: async ({ id }, c, actor) =>
        dryRunOf(await abortRollout(c.env.hub, actor, id, { rollback: true, dryRun: true })),
      run: async ({ id }, c, actor) => rolloutLink((await abortRollout(c.env.hub, actor, id, { rollback: true })).id),
    },
  },
};
