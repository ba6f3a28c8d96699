import type { FC } from 'hono/jsx';
import { type MemberState, OPEN_ROLLOUT_STATES, type Rollout } from '../../contract/index.ts';
import { countOf, profilesInOrder, shownWaves } from '../../domain/delivery/progress.ts';
import { formatNumber, formatSpan, plural } from '../format.ts';
import { Badge, Bar, ImpactBadges, type Share, TONES, type Tone } from './status.tsx';

/** Finished ones first, so that a bar fills from the left. */
const ORDER: MemberState[] = ['passed', 'skipped', 'failed', 'reverted', 'released', 'pending'];

export const memberTone = (state: MemberState): Tone => (state === 'pending' ? 'idle' : TONES[state]);
export const isOpen = ({ state }: Rollout): boolean => OPEN_ROLLOUT_STATES.includes(state);

export const currentWave = (rollout: Rollout): string => `${rollout.currentWave + 1} of ${shownWaves(rollout).length}`;

export function memberShares(waves: Rollout['waves']): (Share & { state: MemberState })[] {
  return ORDER.map((state) => ({ state, tone: memberTone(state), count: countOf(waves, state) }));
}

export const profileNames = (rollout: Rollout): string => profilesInOrder(rollout).join(', ');

/** With other profiles, `deletes` is true of only a part of it. */
export const nounOf = ({ deletes, profiles }: Rollout): string =>
  deletes && profiles.length === 1 ? 'Deletion' : 'Rollout';

export const changeOf = ({ deletes, profileRevision }: Rollout): string =>
  deletes ? 'Deletes the profile' : `Profile revision ${profileRevision}`;

export const RolloutBadge: FC<Rollout> = ({ state, stuck, awaitsApproval }) => {
  if (awaitsApproval !== null && state === 'running') return <span class="badge warn">Awaits approval</span>;
  if (!stuck) return <Badge state={state} />;
  return (
    <span class="badge bad">
      {{ paused: 'Paused by a failure', 'rolling-back': 'Stuck rolling back' }[state as string] ?? 'Stuck'}
    </span>
  );
};

export const RolloutImpact: FC<Rollout> = ({ impact }) =>
  impact ? (
    <span class="chips">
      <ImpactBadges impact={impact} />
      {impact.rebooting > 0 && `on ${plural(impact.rebooting, 'cluster')}`}
    </span>
  ) : (
    <span>Not recorded</span>
  );

export function timeLeft({ secondsLeft }: Rollout): string {
  return secondsLeft === null ? 'Cannot tell' : `About ${formatSpan(Math.max(60, secondsLeft + 30))}`;
}

export const Progress: FC<Pick<Rollout, 'waves' | 'policy'>> = ({ waves, policy }) => {
  const [passed, total] = [countOf(waves, 'passed'), countOf(waves)];
  // Without a policy nothing judges the clusters, so none ever passes.
  const standing = policy
    ? `${formatNumber(passed)} of ${formatNumber(total)} passed`
    : `${formatNumber(total)} at once`;
  return (
    <div class="progress">
      <Bar shares={memberShares(waves)} />
      <span class="muted">{total > 0 ? standing : 'No clusters'}</span>
    </div>
  );
};
