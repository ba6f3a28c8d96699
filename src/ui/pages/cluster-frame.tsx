import { type Child, useContext } from 'hono/jsx';
import type { Cluster } from '../../contract/index.ts';
import { readAudit } from '../../hub/audit/audit.ts';
import { getCluster } from '../../hub/clusters/read.ts';
import { notFound, unlessMissing } from '../../hub/core/error.ts';
import { respond } from '../layout.tsx';
import { AUDIT, clusterLink, filterIn, HOME, type LinkQuery, withQuery } from '../links.ts';
import { Card, CurrentPage, Heading, LabelList, Time, tabLinks } from '../parts/blocks.tsx';
import { Badge, Dot } from '../parts/status.tsx';
import { readList, readName, type UiContext } from '../request.ts';
import { eventTable } from './audit.tsx';

const TABS = {
  Overview: '',
  Objects: 'objects',
  'Host network': 'hosts',
  Fields: 'fields',
  Rendered: 'rendered',
  Revisions: 'revisions',
};

const MOST_EVENTS = 20;

/** Events, plans and rollouts still link to a deleted cluster. This page shows its last events. */
async function gonePage(c: UiContext, name: string, fleet: string): Promise<Response> {
  const query = { cluster: name, selector: [], order: 'desc' as const, limit: MOST_EVENTS };
  const { items } = await readAudit(c.env.hub, c.var.visitor.caller, query);
  const [last] = items;
  if (!last) throw notFound('cluster', name);
  return respond(
    c,
    { title: name, section: 'Fleet', live: 'slow' },
    <>
      <Heading title={name} parent={['Fleet', fleet]} />
      <p class="notice warn">
        {last.action === 'cluster.delete'
          ? ['This cluster was deleted by ', <bdi>{last.actor}</bdi>, ', ', <Time at={last.at} />, '.']
          : 'This cluster is no longer among those that you can see.'}
      </p>
      <Card
        title="Its last events"
        aside={<a href={withQuery(AUDIT, { kind: 'cluster', name })}>All its audit events</a>}
      >
        {await eventTable(c, items)}
      </Card>
    </>,
  );
}

/** A hook that makes links to a cluster's tabs, which pass the `list` parameter on. */
export function useTabLink(cluster: string): (tab: string, query?: LinkQuery) => string {
  const { list } = useContext(CurrentPage).query;
  return (tab, query) => clusterLink(cluster, tab, { ...query, list });
}

/** Makes the handler of one tab of a cluster's page. */
export function clusterTab(
  tab: keyof typeof TABS,
  content: (c: UiContext, cluster: Cluster) => Promise<Child>,
): (c: UiContext) => Promise<Response> {
  return async (c) => {
    const [name, list] = [readName(c, 'cluster'), readList(c)];
    const fleet = withQuery(HOME, filterIn(list));
    const cluster = await unlessMissing(getCluster(c.env.hub, c.var.visitor.caller, name));
    if (!cluster) return gonePage(c, name, fleet);
    const { labels, status } = cluster;
    const tabs = Object.entries(TABS).map(([title, path]): [string, string] => [
      title,
      clusterLink(name, path, { list }),
    ]);
    return respond(
      c,
      // The drawing checks every node anew, which is too much work to repeat every few seconds.
      { title: `${name} · ${tab}`, section: 'Fleet', live: tab === 'Host network' ? undefined : 'slow' },
      <>
        <Heading
          title={name}
          parent={['Fleet', fleet]}
          badges={[<Badge state={status.state} />, <Dot state={status.health} />]}
        >
          <LabelList labels={labels} />
        </Heading>
        <nav class="tabs" aria-label="Cluster">
          {tabLinks(tabs, tab)}
        </nav>
        {await content(c, cluster)}
      </>,
    );
  };
}
