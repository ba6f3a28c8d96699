// The words, badges and progress bars for a rollout, wherever it is shown.
import type { FC } from 'hono/jsx';
import { type MemberState, OPEN_ROLLOUT_STATES, type Rollout } from '../../contract/index.ts';
import { countOf, goneBackIn, isRollback, profilesInOrder, shownWaves } from '../../domain/delivery/progress.ts';
import type { RolloutOverview } from '../../hub/rollouts/read.ts';
import { formatDuration, formatNumber, inWords, plural } from '../format.ts';
import { rolloutLink } from '../links.ts';
import { Bar, ImpactBadges, type Share, TONES, type Tone } from './status.tsx';

/** Finished states come first, so that a bar fills from the left. */
const ORDER: MemberState[] = ['passed', 'skipped', 'failed', 'reverted', 'released', 'pending'];

type Direction = Rollout['direction'];

/** During a rollback, a cluster that has passed still has the change. */
const DURING_ROLLBACK: Partial<Record<MemberState, [Tone, string]>> = {
  passed: ['warn', 'with the change'],
  pending: ['idle', 'not reached'],
  reverted: ['good', 'gone back'],
};

export function describeMember(state: MemberState, direction: Direction): [tone: Tone, words: string] {
  return (direction === 'back' && DURING_ROLLBACK[state]) || [state === 'pending' ? 'idle' : TONES[state], state];
}

export const isOpen = ({ state }: Rollout): boolean => OPEN_ROLLOUT_STATES.includes(state);

/** A rollback takes its failed clusters first, from any wave, and so is at no wave in particular. */
export function currentWave(rollout: Rollout): string | undefined {
  return rollout.direction === 'back' ? undefined : `${rollout.currentWave + 1} of ${shownWaves(rollout).length}`;
}

export function memberShares(waves: Rollout['waves'], direction: Direction): (Share & { state: MemberState })[] {
  return ORDER.map((state) => {
    const [tone, words] = describeMember(state, direction);
    return { state, tone, words, count: countOf(waves, state) };
  });
}

export const profileNames = (rollout: Rollout): string => profilesInOrder(rollout).join(', ');

export function nounOf(rollout: Rollout): string {
  if (isRollback(rollout)) return 'Rollback';
  // In a rollout of several profiles, `deletes` describes only one of them.
  return rollout.deletes && rollout.profiles.length === 1 ? 'Deletion' : 'Rollout';
}

export const rolloutTitle = (rollout: Rollout): string => `${nounOf(rollout)} of ${profileNames(rollout)}`;
export const rolloutOrRollback = (rollout: Rollout): string => (isRollback(rollout) ? 'rollback' : 'rollout');

export function describeChange({ deletes, profileRevision, direction, undo }: Rollout): string {
  if (direction === 'back') return `Takes back ${deletes ? 'the deletion' : `profile revision ${profileRevision}`}`;
  if (undo) return `Goes back, ${deletes ? 'by deleting the profile' : `as profile revision ${profileRevision}`}`;
  return deletes ? 'Deletes the profile' : `Profile revision ${profileRevision}`;
}

function badgeOf(rollout: RolloutOverview): [Tone, string] {
  const { state, stuck, awaitsApproval } = rollout;
  const isBack = isRollback(rollout);
  if (awaitsApproval !== null && state === 'running')
    return ['warn', isBack ? 'Rollback awaits approval' : 'Awaits approval'];
  if (stuck && state === 'paused') return ['bad', isBack ? 'Rollback paused by a failure' : 'Paused by a failure'];
  if (stuck) return ['bad', isBack ? 'Stuck rolling back' : 'Stuck'];
  if (!isBack || state === 'rolled-back') return [TONES[state], inWords(state)];
  if (state === 'running' || state === 'rolling-back') return [TONES['rolling-back'], 'Rolling back'];
  // Without waves an undo completes at once, before any cluster has reported.
  if (state === 'completed' && !rollout.policy) return ['idle', 'Rollback made at once'];
  return [state === 'aborted' ? 'warn' : TONES[state], `Rollback ${state}`];
}

export const RolloutBadge: FC<RolloutOverview> = (rollout) => {
  const [tone, text] = badgeOf(rollout);
  return <span class={`badge ${tone}`}>{text}</span>;
};

/** Links to the list of all clusters that a rollout's `waitingFor` or `reason` counts without naming. */
export const awaitedLink = ({ id }: Rollout): string => rolloutLink(id, { list: 'awaited' });

export const RolloutImpactBadges: FC<Rollout> = ({ impact }) =>
  impact ? (
    <span class="chips">
      <ImpactBadges impact={impact} />
      {impact.rebooting > 0 && `on ${plural(impact.rebooting, 'cluster')}`}
    </span>
  ) : (
    <span>Not recorded</span>
  );

export function timeLeft({ secondsLeft }: Rollout): string {
  return secondsLeft === null ? 'Cannot tell' : `About ${formatDuration(Math.max(60, secondsLeft + 30))}`;
}

type Progressing = Pick<Rollout, 'waves' | 'policy' | 'direction'>;

function progressOf({ waves, policy, direction }: Progressing): { shares: Share[]; text: string } {
  const back = goneBackIn(waves);
  if (back) {
    const { reported, clusters } = back;
    const shares: Share[] = [
      { state: 'reverted', tone: 'good', words: 'gone back', count: reported },
      { state: 'pending', tone: 'idle', words: 'not back', count: clusters - reported },
    ];
    const text = `${formatNumber(reported)} of ${formatNumber(clusters)} gone back`;
    return { shares, text: clusters > 0 ? text : 'None to take back' };
  }
  const [passed, total] = [countOf(waves, 'passed'), countOf(waves)];
  // Without a policy nothing judges the clusters, so none ever passes.
  const text = policy ? `${formatNumber(passed)} of ${formatNumber(total)} passed` : `${formatNumber(total)} at once`;
  return { shares: memberShares(waves, direction), text: total > 0 ? text : 'No clusters' };
}

export const Progress: FC<Progressing> = (rollout) => {
  const { shares, text } = progressOf(rollout);
  return (
    <div class="progress">
      <Bar shares={shares} />
      <span class="muted">{text}</span>
    </div>
  );
};
