import type { FC } from 'hono/jsx';
import { CLUSTER_STATES, type ClusterState, HEALTHS, type Rollout } from '../../domain/resources.ts';
import type { ClusterCount } from '../../hub/summary.ts';
import { formatNumber } from '../format.ts';
import { HOME, rolloutLink, withQuery } from '../links.ts';
import { Badge, Bar, Dot, type Share, TONES } from '../parts/status.tsx';
import { Progress, shownWaves } from '../parts/waves.tsx';

const FACETS = ['state', 'health', 'platform', 'release'] as const;
type Facet = (typeof FACETS)[number];
export type FleetFilter = Partial<Record<Facet | 'selector' | 'name', string>>;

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

/** Each count leads to exactly the clusters that it counts, and a second click undoes the first. */
function linkTo(filter: FleetFilter, facet: Facet, value: string): { href: string; 'aria-current'?: 'true' } {
  const chosen = filter[facet] === value;
  const href = withQuery(HOME, { selector: filter.selector, [facet]: chosen ? undefined : value });
  return { href, 'aria-current': chosen ? 'true' : undefined };
}

function sharesOf(groups: ClusterCount[], within: FleetFilter): Share[] {
  return CLUSTER_STATES.map((state) => ({
    state,
    tone: TONES[state],
    count: countWhere(groups, { ...within, state }),
  }));
}

export const StateTiles: FC<Props> = ({ groups, filter }) => (
  <nav class="tiles" aria-label="Sync state">
    {CLUSTER_STATES.map((state) => {
      const count = countWhere(groups, { state });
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
          <span class="count">{formatNumber(countWhere(groups, { health }))}</span>
        </a>
      ))}
    </section>
    {(['platform', 'release'] as const).map((facet) => (
      <section class="card">
        <h2>By {facet}</h2>
        {valuesOf(groups, facet).map((value) => (
          <a {...linkTo(filter, facet, value)}>
            <span class="key">{value}</span>
            <Bar shares={sharesOf(groups, { [facet]: value })} />
            <span class="count">{formatNumber(countWhere(groups, { [facet]: value }))}</span>
          </a>
        ))}
      </section>
    ))}
  </aside>
);

export const OpenRollout: FC<{ rollout: Rollout }> = ({ rollout }) => (
  <a class="card open-rollout" href={rolloutLink(rollout.id)}>
    <span class="what">
      <Badge state={rollout.state} />
      <span>
        Rollout of <strong>{rollout.profile}</strong>
        <span class="muted">{` · wave ${rollout.currentWave + 1} of ${shownWaves(rollout).length}`}</span>
      </span>
    </span>
    <Progress {...rollout} />
  </a>
);
