import type { Child, FC } from 'hono/jsx';
import { z } from 'zod';
import { CLUSTER_STATES, type Cluster, HEALTHS, OPEN_ROLLOUT_STATES } from '../../contract/index.ts';
import { dnsLabel } from '../../domain/cluster/formats.ts';
import { ownValue } from '../../domain/json/value.ts';
import { getClusters } from '../../hub/clusters/read.ts';
import { type ClusterCount, countFleet } from '../../hub/clusters/summary.ts';
import { getPlans } from '../../hub/plans/read.ts';
import { getRollouts } from '../../hub/rollouts/read.ts';
import type { UiContext } from '../context.ts';
import { formatDate, formatNumber, inWords, plural } from '../format.ts';
import { respond } from '../layout.tsx';
import { clusterLink, HOME, PLANS, ROLLOUTS, withQuery } from '../links.ts';
import { Empty, FormError, Heading, Input, LabelList, Pager, Select, Table, Time } from '../parts/blocks.tsx';
import { Some } from '../parts/some.tsx';
import { Badge, Dot, heldAs, lacksApprovals } from '../parts/status.tsx';
import { readQuery, readSelector, refuseUnknown } from '../query.ts';
import {
  AwaitingPlan,
  Breakdowns,
  countWhere,
  type FleetFilter,
  OpenRollout,
  StateTiles,
  valuesOf,
} from './fleet-summary.tsx';

const ONLY = { held: 'Held', suspended: 'Suspended', outdated: 'Outdated agent' };
const FLAGS = Object.keys(ONLY) as (keyof typeof ONLY)[];

const PAGE_SIZE = 50;
const MOST_NOTICES = 4;
const MOST_ROLLOUTS_READ = 30;
const word = z.string().regex(/^[\w.-]{1,64}$/);
const PARAMETERS = {
  name: z.string().trim().toLowerCase(),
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
  <form class="filters" action={HOME} aria-label="Filters">
    <Input label="Name starts with" name="name" value={filter.name} example="shop" />
    <Input label="Label selector" name="selector" value={filter.selector} example="env=prod" faulty={!!fault} />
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
    <button type="submit">Filter</button>
    {fault && <FormError>{fault}.</FormError>}
  </form>
);

const NoClusters: FC<{ scoped: boolean }> = ({ scoped }) => (
  <div class="card">
    {scoped ? (
      <Empty title="No cluster matches this token's selector" />
    ) : (
      <Empty title="No clusters yet" command="fleetconf apply -f cluster.yaml">
        Write a cluster document, or make one from an install-config with <code>fleetconf import</code>. Then:
      </Empty>
    )}
  </div>
);

export async function fleetPage(c: UiContext): Promise<Response> {
  const [{ hub }, { caller }] = [c.env, c.var.visitor];
  refuseUnknown(c, Object.keys(PARAMETERS));
  const { cursor, ...filter } = readQuery(c, PARAMETERS);
  const { selector, fault } = readSelector(filter.selector);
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
        <Pager paged={!!cursor} next={page.next} link={(at) => withQuery(HOME, { ...filter, cursor: at })} />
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
