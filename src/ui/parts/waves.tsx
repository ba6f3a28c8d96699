import type { FC } from 'hono/jsx';
import { type MemberState, OPEN_ROLLOUT_STATES, type Rollout } from '../../domain/resources.ts';
import { formatNumber } from '../format.ts';
import { Bar, type Share, TONES, type Tone } from './status.tsx';

type Counts = Record<MemberState, number>;

/** Finished ones first, so that a bar fills from the left. */
const ORDER: MemberState[] = ['passed', 'skipped', 'failed', 'reverted', 'released', 'pending'];

export const memberTone = (state: MemberState): Tone => (state === 'pending' ? 'idle' : TONES[state]);
export const isOpen = ({ state }: Rollout): boolean => OPEN_ROLLOUT_STATES.includes(state);

export function memberShares(waves: { counts: Counts }[]): (Share & { state: MemberState })[] {
  return ORDER.map((state) => ({
    state,
    tone: memberTone(state),
    count: waves.reduce((sum, { counts }) => sum + counts[state], 0),
  }));
}

export function memberCount(waves: { counts: Counts }[]): number {
  return memberShares(waves).reduce((sum, { count }) => sum + count, 0);
}

/** The wave for clusters that match no other is left out where there are none. */
export function shownWaves({ waves }: Rollout): Rollout['waves'] {
  return waves.length > 1 && memberCount(waves.slice(-1)) === 0 ? waves.slice(0, -1) : waves;
}

export const Progress: FC<Pick<Rollout, 'waves' | 'policy'>> = ({ waves, policy }) => {
  const [passed, total] = [waves.reduce((sum, { counts }) => sum + counts.passed, 0), memberCount(waves)];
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
