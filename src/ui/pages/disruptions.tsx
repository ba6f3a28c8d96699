import type { Child } from 'hono/jsx';
import { z } from 'zod';
import { type Disruption, DisruptionFilter } from '../../contract/index.ts';
import { getDisruptions } from '../../hub/calendar/record.ts';
import type { UiContext } from '../context.ts';
import { formatDate, formatSpan, plural } from '../format.ts';
import { respond } from '../layout.tsx';
import { clusterLink, DISRUPTIONS, withQuery } from '../links.ts';
import { Empty, FormError, Heading, Input, Pager, Table } from '../parts/blocks.tsx';
import { CalendarTabs, Cause, Effect } from '../parts/disruptor.tsx';
import { FILTER_FAULTS, readQuery, readSelector, refuseUnknown, TypedFilter } from '../query.ts';

const PAGE_SIZE = 50;

const typed = z.string().trim();
const PARAMETERS = { cluster: typed, selector: typed, since: typed, until: typed, cursor: DisruptionFilter.cursor };

function clusterOf({ cluster, readable, revision }: Disruption): Child {
  return [
    readable ? <a href={clusterLink(cluster)}>{cluster}</a> : cluster,
    revision && <small class="below">revision {revision}</small>,
  ];
}

function endOf({ startedAt, endedAt, nodes }: Disruption): Child {
  if (!endedAt) return <span class="muted">No end reported</span>;
  const took = formatSpan(Math.max(0, Date.parse(endedAt) - Date.parse(startedAt)) / 1000);
  return (
    <time datetime={endedAt}>
      <span class="narrow-only muted">Ended </span>
      {formatDate(endedAt)}
      <small class="muted">{`After ${took}${nodes === null ? '' : `, ${plural(nodes, 'node')}`}`}</small>
    </time>
  );
}

export async function disruptionsPage(c: UiContext): Promise<Response> {
  refuseUnknown(c, Object.keys(PARAMETERS));
  const { cursor, ...filter } = readQuery(c, PARAMETERS);
  const { cluster, since, until } = filter;
  const { selector, fault } = readSelector(filter.selector);
  const { data, error } = TypedFilter.safeParse({ name: cluster, since, until });
  const faulty = error ? String(error.issues[0]?.path[0]) : fault && 'selector';
  const query = { ...data, cluster, selector, cursor, limit: PAGE_SIZE };
  const page = faulty ? undefined : await getDisruptions(c.env.hub, c.var.visitor.caller, query);
  return respond(
    c,
    { title: 'What was disrupted', section: 'Calendar', live: page && 'slow', status: page ? 200 : 400 },
    <>
      <Heading title="Calendar">What the clusters have reported, newest first.</Heading>
      <CalendarTabs current={DISRUPTIONS} selector={filter.selector} />
      <div class="card">
        <form class="filters" action={DISRUPTIONS} aria-label="Filters">
          <Input label="Cluster" name="cluster" value={cluster} example="shop-eu" faulty={faulty === 'name'} />
          <Input
            label="Label selector"
            name="selector"
            value={filter.selector}
            example="env=prod"
            faulty={faulty === 'selector'}
          />
          <Input
            label="Since (UTC)"
            name="since"
            value={since}
            example="2027-03-30 09:00"
            faulty={faulty === 'since'}
          />
          <Input label="Before (UTC)" name="until" value={until} example="2027-03-31" faulty={faulty === 'until'} />
          <button type="submit">Filter</button>
          {faulty && <FormError>{FILTER_FAULTS[faulty] ?? fault}</FormError>}
        </form>
        {page?.items.length === 0 && <Empty title="No disruptions here" />}
        {!!page?.items.length && (
          <Table
            rows={page.items}
            columns={{
              Began: ({ startedAt }) => (
                <time datetime={startedAt}>
                  <span class="narrow-only muted">Began </span>
                  {formatDate(startedAt)}
                </time>
              ),
              Cluster: clusterOf,
              Effect: (disruption) => <Effect {...disruption} />,
              Change: (disruption) => (
                <Cause {...disruption} clusters={[{ ...disruption, name: disruption.cluster }]} />
              ),
              Ended: endOf,
            }}
            classes={{ Effect: 'nowrap', Change: 'fill' }}
            rowHeader="Cluster"
            stacked
          />
        )}
        {page && (
          <Pager paged={!!cursor} next={page.next} link={(at) => withQuery(DISRUPTIONS, { ...filter, cursor: at })} />
        )}
      </div>
    </>,
  );
}
