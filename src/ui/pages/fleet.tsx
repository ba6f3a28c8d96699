import type { FC } from 'hono/jsx';
import { z } from 'zod';
import { selectorText } from '../../domain/fleet/fields.ts';
import { parseSelector } from '../../domain/fleet/selector.ts';
import { CLUSTER_STATES, type Cluster, HEALTHS, OPEN_ROLLOUT_STATES, type Page } from '../../domain/resources.ts';
import { dnsLabel } from '../../domain/schema/values.ts';
import { type ClusterQuery, getClusters } from '../../hub/clusters/read.ts';
import { getRollouts } from '../../hub/rollouts/read.ts';
import { type ClusterCount, countFleet } from '../../hub/summary.ts';
import type { UiContext } from '../context.ts';
import { formatNumber, inWords, plural } from '../format.ts';
import { respond } from '../layout.tsx';
import { clusterLink, HOME, withQuery } from '../links.ts';
import { Empty, Fault, Heading, Input, LabelList, narrowHidden, Pager, Select, Table, Time } from '../parts/blocks.tsx';
import { Badge, Dot } from '../parts/status.tsx';
import { readQuery } from '../query.ts';
import { Breakdowns, countWhere, type FleetFilter, OpenRollout, StateTiles, valuesOf } from './fleet-summary.tsx';

const PAGE_SIZE = 50;
const MOST_ROLLOUTS = 3;
const word = z.string().regex(/^[\w.-]{1,64}$/);

const Row: FC<{ cluster: Cluster }> = ({ cluster: { name, revision, labels, status } }) => (
  <tr>
    <th scope="row">
      <a href={clusterLink(name)}>{name}</a>
      <div class="narrow-hidden">
        <LabelList labels={labels} most={4} />
      </div>
    </th>
    <td>
      <Badge state={status.state} />
    </td>
    <td>
      <Dot state={status.health} />
      {status.warnings.length > 0 && <small class="below">{plural(status.warnings.length, 'warning')}</small>}
    </td>
    <td class="narrow-hidden">
      {status.platform ?? 'unknown'}
      <small class="below">{status.release}</small>
    </td>
    <td class="narrow-hidden nowrap">
      {status.appliedRevision === revision ? revision : `${status.appliedRevision || 'none'} → ${revision}`}
      {status.held && <small class="below">{status.held === 'paused' ? 'paused' : 'awaits its window'}</small>}
    </td>
    <td class="narrow-hidden nowrap muted">{status.lastSeen ? <Time at={status.lastSeen} /> : 'never'}</td>
  </tr>
);

const Filters: FC<{ filter: FleetFilter; groups: ClusterCount[]; fault?: string }> = ({ filter, groups, fault }) => (
  <form class="filters" action={HOME} aria-label="Filters">
    <Input label="Name starts with" name="name" value={filter.name} example="shop" />
    <Input label="Label selector" name="selector" value={filter.selector} example="env=prod" faulty={!!fault} />
    <Select label="State" name="state" value={filter.state} options={CLUSTER_STATES} wording={inWords} />
    <Select label="Health" name="health" value={filter.health} options={HEALTHS} wording={inWords} />
    <Select label="Platform" name="platform" value={filter.platform} options={valuesOf(groups, 'platform')} />
    <Select label="Release" name="release" value={filter.release} options={valuesOf(groups, 'release')} />
    <button type="submit">Filter</button>
    {fault && <Fault>{fault}.</Fault>}
  </form>
);

/** Clusters come in name order, so those with a prefix follow one another from just before it. */
async function clustersNamed(c: UiContext, prefix: string, query: ClusterQuery): Promise<Page<Cluster>> {
  if (!/^[a-z0-9-]*$/.test(prefix)) return { items: [], next: null };
  const justBefore =
    prefix && `${prefix.slice(0, -1)}${String.fromCharCode(prefix.charCodeAt(prefix.length - 1) - 1)}~`;
  const request = { ...query, cursor: query.cursor ?? justBefore, limit: query.limit + 1 };
  const { items } = await getClusters(c.env.hub, c.var.visitor.caller, request);
  const named = items.filter(({ name }) => name.startsWith(prefix));
  const page = named.slice(0, query.limit);
  return { items: page, next: named.length > query.limit ? (page.at(-1)?.name ?? null) : null };
}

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
  const { cursor, ...filter } = readQuery(c, {
    name: z.string().trim().toLowerCase(),
    selector: z.string(),
    state: z.enum(CLUSTER_STATES),
    health: z.enum(HEALTHS),
    platform: word,
    release: word,
    cursor: dnsLabel,
  });
  const fault = selectorText.optional().safeParse(filter.selector).error?.issues[0]?.message;
  const selector = fault ? [] : parseSelector(filter.selector);
  const [groups, page, ...open] = await Promise.all([
    countFleet(hub, caller, selector),
    clustersNamed(c, filter.name ?? '', { ...filter, selector, cursor, limit: PAGE_SIZE }),
    ...OPEN_ROLLOUT_STATES.map((state) => getRollouts(hub, caller, { state, limit: 100 })),
  ]);
  const total = countWhere(groups, {});
  const filtered = Object.keys(filter).length > 0;
  const shown =
    formatNumber(page.items.length) + (filter.name ? '' : ` of ${formatNumber(countWhere(groups, filter))}`);
  const counted = { groups, filter: fault ? {} : filter };

  const list = (
    <>
      <Table columns={['Cluster', 'State', 'Health', ...['Platform', 'Revision', 'Last seen'].map(narrowHidden)]}>
        {page.items.map((cluster) => (
          <Row cluster={cluster} />
        ))}
      </Table>
      <footer>
        <span class="muted">
          Showing {shown}. {filtered && <a href={HOME}>Clear the filters</a>}
        </span>
        <Pager paged={!!cursor} next={page.next} link={(at) => withQuery(HOME, { ...filter, cursor: at })} />
      </footer>
    </>
  );
  const nothing = (
    <Empty title="No cluster matches">
      <a href={HOME}>Clear the filters</a>
    </Empty>
  );
  return respond(
    c,
    { title: 'Fleet', section: 'Fleet', status: fault ? 400 : 200 },
    <>
      <Heading
        title="Fleet"
        badges={
          <span class="muted">{plural(total, 'cluster') + (selector.length > 0 ? ' with these labels' : '')}</span>
        }
      />
      {total === 0 && !filtered ? (
        <NoClusters scoped={caller.scope.length > 0} />
      ) : (
        <>
          <StateTiles {...counted} />
          {open
            .flatMap(({ items }) => items.slice(0, MOST_ROLLOUTS))
            .map((rollout) => (
              <OpenRollout rollout={rollout} />
            ))}
          <div class="with-aside">
            <section class="card" aria-label="Clusters">
              <Filters filter={filter} groups={groups} fault={fault} />
              {!fault && (page.items.length > 0 ? list : nothing)}
            </section>
            {total > 0 && <Breakdowns {...counted} />}
          </div>
        </>
      )}
    </>,
  );
}
