// The home page: the list of clusters, with counts that link to its filters.
import type { Child, FC } from 'hono/jsx';
import { z } from 'zod';
import {
  CLUSTER_STATES,
  type Cluster,
  type ClusterState,
  HEALTHS,
  OPEN_ROLLOUT_STATES,
  type PlanHeader,
  type Rollout,
} from '../../contract/index.ts';
import { dnsLabel } from '../../domain/cluster/formats.ts';
import { ownValue } from '../../domain/json/value.ts';
import { type ClusterCount, countFleet, getClusters } from '../../hub/clusters/read.ts';
import { getPlans } from '../../hub/plans/read.ts';
import { getRollouts } from '../../hub/rollouts/read.ts';
import { formatDate, formatNumber, inWords, plural } from '../format.ts';
import { respond } from '../layout.tsx';
import { clusterLink, HOME, PLANS, planLink, ROLLOUTS, rolloutLink, withQuery } from '../links.ts';
import { Empty, EmptyCard, Heading, LabelList, Pager, Some, Table, Time } from '../parts/blocks.tsx';
import { FilterForm, Input, Select, SelectorInput } from '../parts/forms.tsx';
import { currentWave, nounOf, Progress, profileNames, RolloutBadge } from '../parts/rollout.tsx';
import { Badge, Bar, Dot, heldAs, lacksApprovals, type Share, TONES } from '../parts/status.tsx';
import { PAGE_SIZE, readStrictQuery, readTypedSelector, typedText, type UiContext } from '../request.ts';

const FACETS = ['state', 'health', 'platform', 'release'] as const;
type Facet = (typeof FACETS)[number];
type FleetFilter = Partial<Record<Facet | 'selector' | 'name' | 'only', string>>;

const MEANINGS: Record<ClusterState, string> = {
  'in-sync': 'Newest revision applied',
  pending: 'Not applied yet',
  drifted: 'Differs from its revision',
  degraded: 'Reports a fault',
  silent: 'No word from its agent',
  ahead: 'Newer than the hub',
};

const valueIn = (group: ClusterCount, facet: Facet): string => group[facet] ?? 'unknown';

function countWhere(groups: ClusterCount[], filter: FleetFilter): number {
  return groups
    .filter((group) => FACETS.every((facet) => !filter[facet] || filter[facet] === valueIn(group, facet)))
    .reduce((sum, { clusters }) => sum + clusters, 0);
}

function valuesOf(groups: ClusterCount[], facet: Facet): string[] {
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

const StateTiles: FC<Props> = ({ groups, filter }) => (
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

const Breakdowns: FC<Props> = ({ groups, filter }) => (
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

const OpenRollout: FC<{ rollout: Rollout }> = ({ rollout }) => (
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

const AwaitingPlan: FC<{ plan: PlanHeader }> = ({ plan }) => (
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

const ONLY = { held: 'Held', suspended: 'Suspended', outdated: 'Outdated agent' };
const FLAGS = Object.keys(ONLY) as (keyof typeof ONLY)[];

const MOST_NOTICES = 4;
const MOST_ROLLOUTS_READ = 30;
const word = z.string().regex(/^[\w.-]{1,64}$/);
const PARAMETERS = {
  name: typedText.toLowerCase(),
  selector: z.string(),
  state: z.enum(CLUSTER_STATES),
  health: z.enum(HEALTHS),
  platform: word,
  release: word,
  only: z.enum(FLAGS),
  cursor: dnsLabel,
};

const below = (text: string): Child => <small class="below">{text}</small>;

function notesOn({ held, heldUntil, suspended, procedure, agentNeeds }: Cluster['status']): Child {
  const notes = [
    held && heldAs(held) + (heldUntil ? `, until ${formatDate(heldUntil)}` : ''),
    suspended && 'suspended',
    procedure && `migrating, step ${procedure.step} of ${procedure.of}`,
    agentNeeds && 'outdated agent',
  ];
  return notes.map((note) => note && below(note));
}

function revisionOf({ revision, status: { appliedRevision } }: Cluster): Child {
  if (appliedRevision === revision) return revision;
  return [
    appliedRevision || 'none applied',
    below(`${(appliedRevision ?? 0) > revision ? 'the hub has' : 'the newest is'} ${revision}`),
  ];
}

/** `list` is this page's query, by which a cluster's page leads back to it. */
const ClusterTable: FC<{ clusters: Cluster[]; list: string }> = ({ clusters, list }) => (
  <Table
    rows={clusters}
    idOf={({ name }) => `cluster-${name}`}
    columns={{
      Cluster: ({ name, labels }) => [
        <a href={clusterLink(name, '', { list })}>{name}</a>,
        <div class="narrow-hidden">
          <LabelList labels={labels} most={4} />
        </div>,
      ],
      State: ({ status }) => [<Badge state={status.state} />, notesOn(status)],
      Health: ({ status: { health, warnings } }) => [
        <Dot state={health} />,
        warnings.length > 0 && below(plural(warnings.length, 'warning')),
      ],
      Platform: ({ status }) => [status.platform ?? 'unknown', below(status.release)],
      Revision: revisionOf,
      'Last seen': ({ status }) => (status.lastSeen ? <Time at={status.lastSeen} /> : 'never'),
    }}
    classes={{ Platform: 'narrow-hidden', Revision: 'narrow-hidden nowrap', 'Last seen': 'narrow-hidden muted' }}
    rowHeader="Cluster"
  />
);

const Filters: FC<{ filter: FleetFilter; groups: ClusterCount[]; fault?: string }> = ({ filter, groups, fault }) => (
  <FilterForm label="Filters" fault={fault}>
    <Input label="Name starts with" name="name" value={filter.name} example="shop" />
    <SelectorInput value={filter.selector} faulty={!!fault} />
    <Select label="State" name="state" value={filter.state} options={CLUSTER_STATES} wording={inWords} />
    <Select label="Health" name="health" value={filter.health} options={HEALTHS} wording={inWords} />
    <Select label="Platform" name="platform" value={filter.platform} options={valuesOf(groups, 'platform')} />
    <Select label="Release" name="release" value={filter.release} options={valuesOf(groups, 'release')} />
    <Select
      label="Only"
      name="only"
      value={filter.only}
      options={FLAGS}
      wording={(flag) => ownValue(ONLY, flag) ?? flag}
    />
  </FilterForm>
);

const NoClusters: FC<{ scoped: boolean }> = ({ scoped }) =>
  scoped ? (
    <EmptyCard title="No cluster matches this token's selector" />
  ) : (
    <EmptyCard title="No clusters yet" command="fleetconf apply -f cluster.yaml">
      Write a cluster document, or make one from an install-config with <code>fleetconf import</code>. Then:
    </EmptyCard>
  );

export async function fleetPage(c: UiContext): Promise<Response> {
  const [{ hub }, { caller }] = [c.env, c.var.visitor];
  const { cursor, ...filter } = readStrictQuery(c, PARAMETERS);
  const { selector, fault } = readTypedSelector(filter.selector);
  const { name = '', only, ...facets } = filter;
  // No cluster's name starts with "~".
  const base = { selector, prefix: /^[a-z0-9-]*$/.test(name) ? name : '~', ...(only && { [only]: true }) };
  const [groups, onward, page, plans, ...open] = await Promise.all([
    countFleet(hub, caller, base),
    cursor ? countFleet(hub, caller, { ...base, after: cursor }) : undefined,
    getClusters(hub, caller, { ...facets, ...base, cursor, limit: PAGE_SIZE }),
    getPlans(hub, caller, { state: 'pending', limit: 100 }),
    ...OPEN_ROLLOUT_STATES.map((state) => getRollouts(hub, caller, { state, limit: MOST_ROLLOUTS_READ })),
  ]);
  const total = countWhere(groups, filter);
  const filtered = Object.keys(filter).length > 0;
  const before = total - countWhere(onward ?? groups, filter);
  const position = `${formatNumber(before + 1)}–${formatNumber(before + page.items.length)} of ${formatNumber(total)}`;

  const clear = <a href={HOME}>Clear the filters</a>;
  const count = plural(total, filtered ? 'matching cluster' : 'cluster');
  const rollouts = open.flatMap(({ items }) => items).sort((a, b) => Number(b.stuck) - Number(a.stuck));
  const awaiting = plans.items.filter(({ stale, approvals }) => !stale && lacksApprovals(approvals));
  const list = (
    <>
      <ClusterTable clusters={page.items} list={withQuery('', { ...filter, cursor }).slice(1)} />
      <footer>
        <span class="muted">
          Showing {position}. {filtered && clear}
        </span>
        <Pager next={page.next} />
      </footer>
    </>
  );
  return respond(
    c,
    { title: 'Fleet', section: 'Fleet', live: fault ? undefined : 'slow', status: fault ? 400 : 200 },
    <>
      <Heading title="Fleet" badges={!fault && <span class="muted">{count}</span>} />
      {total === 0 && !filtered ? (
        <NoClusters scoped={caller.scope.length > 0} />
      ) : (
        <>
          {!fault && <StateTiles groups={groups} filter={filter} />}
          <Some
            most={MOST_NOTICES}
            items={rollouts}
            noun="other open rollout"
            each={(rollout) => <OpenRollout rollout={rollout} />}
          />
          {open.some(({ next }) => next) && <a href={ROLLOUTS}>Older rollouts may be open too</a>}
          <Some
            most={MOST_NOTICES}
            items={awaiting}
            noun="other waiting plan"
            each={(plan) => <AwaitingPlan plan={plan} />}
          />
          {plans.next && <a href={withQuery(PLANS, { state: 'pending' })}>Older plans may await approval too</a>}
          <div id="clusters" class="with-aside">
            <section class="card" aria-label="Clusters">
              <Filters filter={filter} groups={groups} fault={fault} />
              {!fault && (page.items.length > 0 ? list : <Empty title="No cluster matches">{clear}</Empty>)}
            </section>
            {!fault && groups.length > 0 && <Breakdowns groups={groups} filter={filter} />}
          </div>
        </>
      )}
    </>,
  );
}
