import type { FC } from 'hono/jsx';
import { CLUSTER_STATES, type ClusterState, HEALTHS, type PlanHeader, type Rollout } from '../../contract/index.ts';
import type { ClusterCount } from '../../hub/clusters/summary.ts';
import { formatNumber } from '../format.ts';
import { HOME, planLink, rolloutLink, withQuery } from '../links.ts';
import { Bar, Dot, type Share, TONES } from '../parts/status.tsx';
import { currentWave, nounOf, Progress, profileNames, RolloutBadge } from '../parts/waves.tsx';

const FACETS = ['state', 'health', 'platform', 'release'] as const;
type Facet = (typeof FACETS)[number];
export type FleetFilter = Partial<Record<Facet | 'selector' | 'name' | 'only', string>>;

const MEANINGS: Record<ClusterState, string> = {
  'in-sync': 'Newest revision applied',
  pending: 'Not applied yet',
  drifted: 'Differs from its revision',
  degraded: 'Reports a fault',
  silent: 'No word from its agent',
  ahead: 'Newer than the hub',
};

const valueIn = (group: ClusterCount, facet: Facet): string => group[facet] ?? 'unknown';

export function countWhere(groups: ClusterCount[], filter: FleetFilter): number {
  return groups
    .filter((group) => FACETS.every((facet) => !filter[facet] || filter[facet] === valueIn(group, facet)))
    .reduce((sum, { clusters }) => sum + clusters, 0);
}

export function valuesOf(groups: ClusterCount[], facet: Facet): string[] {
  const values = new Set(groups.map((group) => valueIn(group, facet)));
  return [...values].sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
}

interface Props {
  groups: ClusterCount[];
  filter: FleetFilter;
}

/** Links a count to the clusters that it counts. Once chosen, the same link clears the filter. */
function linkTo(filter: FleetFilter, facet: Facet, value: string): { href: string; 'aria-current'?: 'true' } {
  const chosen = filter[facet] === value;
  const href = withQuery(HOME, { ...filter, [facet]: chosen ? undefined : value });
  return { href, 'aria-current': chosen ? 'true' : undefined };
}

function sharesOf(groups: ClusterCount[], within: FleetFilter): Share[] {
  return CLUSTER_STATES.map((state) => ({
    state,
    tone: TONES[state],
    count: (within.state ?? state) === state ? countWhere(groups, { ...within, state }) : 0,
  }));
}

export const StateTiles: FC<Props> = ({ groups, filter }) => (
  <nav id="tiles" class="tiles" aria-label="Sync state">
    {CLUSTER_STATES.map((state) => {
      const count = countWhere(groups, { ...filter, state });
      return (
        <a class={count === 0 ? 'tile zero' : 'tile'} {...linkTo(filter, 'state', state)}>
          <Dot state={state} />
          <strong>{formatNumber(count)}</strong>
          <small>{MEANINGS[state]}</small>
        </a>
      );
    })}
  </nav>
);

export const Breakdowns: FC<Props> = ({ groups, filter }) => (
  <aside class="breakdowns">
    <section class="card">
      <h2>Health</h2>
      {HEALTHS.map((health) => (
        <a {...linkTo(filter, 'health', health)}>
          <Dot state={health} />
          <span class="count">{formatNumber(countWhere(groups, { ...filter, health }))}</span>
        </a>
      ))}
    </section>
    {(['platform', 'release'] as const).map((facet) => (
      <section class="card">
        <h2>By {facet}</h2>
        {valuesOf(groups, facet).map((value) => (
          <a {...linkTo(filter, facet, value)}>
            <span class="key">{value}</span>
            <Bar shares={sharesOf(groups, { ...filter, [facet]: value })} />
            <span class="count">{formatNumber(countWhere(groups, { ...filter, [facet]: value }))}</span>
          </a>
        ))}
      </section>
    ))}
  </aside>
);

export const OpenRollout: FC<{ rollout: Rollout }> = ({ rollout }) => (
  <a id={`rollout-${rollout.id}`} class="card open-rollout" href={rolloutLink(rollout.id)}>
    <span class="what">
      <RolloutBadge {...rollout} />
      <span>
        {nounOf(rollout)} of <strong>{profileNames(rollout)}</strong>
        {currentWave(rollout) && <span class="muted">{` · wave ${currentWave(rollout)}`}</span>}
      </span>
    </span>
    <Progress {...rollout} />
  </a>
);

export const AwaitingPlan: FC<{ plan: PlanHeader }> = ({ plan }) => (
  <a id={`plan-${plan.id}`} class="card open-rollout" href={planLink(plan.id)}>
    <span class="what">
      <span class="badge warn">Awaits approval</span>
      <span>
        Plan by <strong>{plan.author}</strong>
        {plan.reason && <span class="muted"> · {plan.reason}</span>}
      </span>
    </span>
  </a>
);
