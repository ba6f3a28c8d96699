// Badges, bars and notices for states and impacts. A tone is the CSS class that colours one.
import type { Child, FC } from 'hono/jsx';
import type {
  Advice,
  ClusterState,
  Health,
  Hold,
  MemberState,
  PlanApprovals,
  RolloutState,
} from '../../contract/index.ts';
import type { Effect } from '../../domain/model/constants.ts';
import type { Impact } from '../../domain/model/verdict.ts';
import { disruptionWords, poolTitle } from '../../domain/text/display.ts';
import { formatNumber, inWords, percent, withDates } from '../format.ts';
import { Time, withCode } from './blocks.tsx';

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

export const Badge: FC<{ state: State }> = ({ state }) => <span class={`badge ${TONES[state]}`}>{inWords(state)}</span>;

export const Dot: FC<{ state: State }> = ({ state }) => <span class={`dot ${TONES[state]}`}>{inWords(state)}</span>;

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

const SEVERITY_TONES: Record<Advice['severity'], Tone> = { fault: 'bad', warning: 'warn', note: 'busy' };

/** How the hub's messages count the clusters that they do not name. */
const UNNAMED = /(\band \d+ more\b|\b\d+ clusters failed\b)/;

/** A message of the hub, in which each "and 9 more" links to `list`, the page of all those clusters. */
export function withRest(message: string, list: string | undefined): Child {
  if (!list) return withCode(withDates(message));
  return withDates(message)
    .split(UNNAMED)
    .map((part, i) => (i % 2 === 0 ? withCode(part) : <a href={list}>{part}</a>));
}

/** What a state means, since when, and what to do. */
export const AdviceBox: FC<Pick<Advice, 'severity' | 'title'> & Partial<Advice> & { list?: string }> = (advice) => (
  <section class={`notice advice ${SEVERITY_TONES[advice.severity]}`}>
    <header>
      <h2>{advice.title}</h2>
      {advice.since && (
        <span>
          Began <Time at={advice.since} />
        </span>
      )}
      {advice.until && (
        <span>
          Ends <Time at={advice.until} />
        </span>
      )}
    </header>
    {advice.message && <p class="message">{withRest(advice.message, advice.list)}</p>}
    {advice.next && (
      <p>
        <strong>Next:</strong> {withCode(advice.next)}
      </p>
    )}
    {advice.command && <code class="command">{advice.command}</code>}
  </section>
);
