import type { FC } from 'hono/jsx';
import type { ClusterState, Health, Hold, MemberState, PlanApprovals, RolloutState } from '../../contract/index.ts';
import type { Effect } from '../../domain/model/constants.ts';
import type { Impact } from '../../domain/model/verdict.ts';
import { disruptionWords, poolTitle } from '../../domain/text/display.ts';
import { formatNumber, inWords, percent } from '../format.ts';

export type Tone = 'good' | 'busy' | 'warn' | 'bad' | 'odd' | 'idle';
type State = ClusterState | Health | MemberState | RolloutState;

export const TONES: Record<State, Tone> = {
  'in-sync': 'good',
  pending: 'busy',
  drifted: 'warn',
  degraded: 'bad',
  silent: 'idle',
  ahead: 'odd',
  healthy: 'good',
  progressing: 'busy',
  unavailable: 'bad',
  unknown: 'idle',
  released: 'busy',
  passed: 'good',
  failed: 'bad',
  skipped: 'odd',
  reverted: 'warn',
  running: 'busy',
  paused: 'warn',
  'rolling-back': 'warn',
  completed: 'good',
  'rolled-back': 'bad',
  aborted: 'idle',
  superseded: 'idle',
};

export const Badge: FC<{ state: State; tone?: Tone }> = ({ state, tone = TONES[state] }) => (
  <span class={`badge ${tone}`}>{inWords(state)}</span>
);

export const Dot: FC<{ state: State; tone?: Tone }> = ({ state, tone = TONES[state] }) => (
  <span class={`dot ${tone}`}>{inWords(state)}</span>
);

const HELD_AS: Record<Hold, string> = {
  paused: 'paused',
  'maintenance-window': 'awaits its window',
  'emergency-hold': 'on hold',
  'disruption-limit': 'awaits its turn',
  freeze: 'frozen',
  wave: 'awaits its wave',
  'agent-outdated': 'awaits a newer agent',
  restore: 'held since a restore',
  unreviewed: 'awaits a new review',
  'cluster-busy': 'awaits other work on its nodes',
};

export const heldAs = (hold: Hold, effect?: Effect): string =>
  hold === 'disruption-limit' && effect ? `${HELD_AS[hold]} to ${disruptionWords(effect).verb}` : HELD_AS[hold];

export const lacksApprovals = ({ required, given }: PlanApprovals): boolean => given.length < required;

export function approvalsText({ required, given }: PlanApprovals): string | undefined {
  const names = given.length > 0 ? `, by ${given.map(({ by }) => by).join(', ')}` : '';
  return required + given.length > 0 ? `${given.length} of ${required}${names}` : undefined;
}

export interface Share {
  state: State;
  tone: Tone;
  /** In place of the state's name. */
  words?: string;
  count: number;
}

/** SVG, since the content security policy allows no style attribute to carry a width. */
export const Bar: FC<{ shares: Share[] }> = ({ shares }) => {
  const shown = shares.filter(({ count }) => count > 0);
  const sum = (some: Share[]): number => some.reduce((total, { count }) => total + count, 0);
  const label = shown
    .map(({ state, words, count }) => `${formatNumber(count)} ${words ?? inWords(state).toLowerCase()}`)
    .join(', ');
  return (
    <svg class="bar" role="img">
      <title>{label || 'No clusters'}</title>
      {shown.map(({ tone, count }, i) => (
        <rect
          class={tone}
          x={percent(sum(shown.slice(0, i)) / sum(shown))}
          width={percent(count / sum(shown))}
          height="100%"
        />
      ))}
    </svg>
  );
};

const EFFECTS: Record<Effect, [Tone, string]> = {
  none: ['idle', 'No disruption'],
  'pods-restart': ['warn', 'Pods restart'],
  'nodes-network': ['bad', 'Host networks change'],
  'nodes-drain': ['bad', 'Nodes drain'],
  'nodes-reboot': ['bad', 'Nodes reboot'],
};

export const ImpactBadges: FC<{ impact: Pick<Impact, 'effect' | 'reversible'> & Partial<Impact> }> = ({ impact }) => (
  <span class="chips">
    <span class={`badge ${EFFECTS[impact.effect][0]}`}>{EFFECTS[impact.effect][1]}</span>
    {!impact.reversible && <span class="badge bad">Cannot be undone</span>}
    {impact.whitespaceOnly && <span class="badge warn">For white space alone</span>}
    {impact.pools?.map((pool) => (
      <span class="muted">
        Pool {poolTitle(pool)}: {EFFECTS[pool.effect][1].toLowerCase()}
      </span>
    ))}
  </span>
);
