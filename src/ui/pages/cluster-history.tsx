import type { FC } from 'hono/jsx';
import { sameJson } from '../../domain/json.ts';
import type { Change, Cluster, RevisionSummary } from '../../domain/resources.ts';
import { toYaml } from '../../domain/text/yaml-write.ts';
import { diffRevisions, getRevisions } from '../../hub/clusters/history.ts';
import { plural } from '../format.ts';
import { clusterLink } from '../links.ts';
import { Card, Empty, narrowHidden, Pager, Table, Time } from '../parts/blocks.tsx';
import { FieldPath, TextDiff } from '../parts/code.tsx';
import { ImpactBadges } from '../parts/status.tsx';
import { readQuery, wholeNumber } from '../query.ts';
import { clusterTab } from './cluster-frame.tsx';

const PAGE_SIZE = 50;
const MOST_CHANGES = 200;

const Compare: FC<{ cluster: Cluster; from: number; to: number }> = ({ cluster, ...chosen }) => (
  <form class="filters" action={clusterLink(cluster.name, 'diff')} aria-label="Compare revisions">
    {(['from', 'to'] as const).map((side) => (
      <div class="field">
        <label for={side}>{side === 'from' ? 'From revision' : 'To revision'}</label>
        <input id={side} name={side} type="number" min={1} max={cluster.revision} value={chosen[side]} required />
      </div>
    ))}
    <button type="submit">Compare</button>
  </form>
);

const Row: FC<{ cluster: Cluster; summary: RevisionSummary; earlier?: number }> = ({ cluster, summary, earlier }) => {
  const { revision, cause, actor, impact, createdAt } = summary;
  return (
    <tr>
      <th scope="row" class="nowrap">
        <a href={clusterLink(cluster.name, 'rendered', { revision })}>Revision {revision}</a>{' '}
        {revision === cluster.status.appliedRevision && <span class="badge good">Applied</span>}
      </th>
      <td>
        {cause} <span class="muted">by</span> <bdi>{actor}</bdi>
      </td>
      <td>
        <ImpactBadges impact={impact} />
      </td>
      <td class="nowrap muted">
        <Time at={createdAt} />
      </td>
      <td class="nowrap">
        {earlier && (
          <a href={clusterLink(cluster.name, 'diff', { from: earlier, to: revision })}>Diff from {earlier}</a>
        )}
      </td>
    </tr>
  );
};

export const revisionsPage = clusterTab('Revisions', async (c, cluster) => {
  const { cursor } = readQuery(c, { cursor: wholeNumber });
  // One more than is shown, since the last row links to the revision before it.
  const { items } = await getRevisions(c.env.hub, c.var.visitor.caller, cluster.name, { limit: PAGE_SIZE + 1, cursor });
  const next = items.length > PAGE_SIZE ? String(items[PAGE_SIZE - 1]?.revision) : null;
  const [newest, earlier] = items;
  return (
    <section class="card" aria-label="Revisions">
      {newest && earlier && <Compare cluster={cluster} from={earlier.revision} to={newest.revision} />}
      <Table columns={['Revision', 'Made by', 'Impact', 'When', narrowHidden('Changes')]} stacked>
        {items.slice(0, PAGE_SIZE).map((summary, i) => (
          <Row cluster={cluster} summary={summary} earlier={items[i + 1]?.revision} />
        ))}
      </Table>
      <Pager paged={!!cursor} next={next} link={(at) => clusterLink(cluster.name, 'revisions', { cursor: at })} />
    </section>
  );
});

const isFile = (value: unknown): boolean => typeof value === 'string' && value.includes('\n');

const ChangeView: FC<{ change: Change }> = ({ change: { path, before, after } }) => {
  const file = path === 'rendered.cloudConf' || path.startsWith('cloudConfig.data.') || [before, after].some(isFile);
  const textOf = (value: unknown): string => {
    if (value === undefined) return '';
    return file && typeof value === 'string' ? value : toYaml(value);
  };
  return (
    <Card title={<FieldPath path={path} />} aside={before === undefined ? 'Added' : after === undefined && 'Removed'}>
      {sameJson(before, after) ? (
        <p class="pad muted">A credential changed. Its value is never shown.</p>
      ) : (
        <div class={file ? undefined : 'unnumbered'}>
          <TextDiff before={textOf(before)} after={textOf(after)} />
        </div>
      )}
    </Card>
  );
};

export const diffPage = clusterTab('Revisions', async (c, cluster) => {
  const [{ hub }, { caller }] = [c.env, c.var.visitor];
  const query = readQuery(c, { from: wholeNumber, to: wholeNumber });
  const to = query.to ?? cluster.revision;
  // Numbers can have gaps, where a restored hub moved past its agent.
  const earlier = await getRevisions(hub, caller, cluster.name, { limit: 1, cursor: to });
  const from = query.from ?? earlier.items[0]?.revision ?? to;
  const { diff, impact } = await diffRevisions(hub, caller, cluster.name, { from, to });
  return (
    <>
      <Card title={`From revision ${from} to ${to}`} aside={<ImpactBadges impact={impact} />}>
        <Compare cluster={cluster} from={from} to={to} />
        {impact.reasons.map((reason) => (
          <div class="entry">
            <div class="chips">
              <ImpactBadges impact={reason} />
              <FieldPath path={reason.path} />
            </div>
            <p class="message">{reason.message}</p>
          </div>
        ))}
        {diff.length === 0 && <Empty title="No differences" />}
      </Card>
      {diff.slice(0, MOST_CHANGES).map((change) => (
        <ChangeView change={change} />
      ))}
      {diff.length > MOST_CHANGES && (
        <p class="notice idle">{plural(diff.length - MOST_CHANGES, 'more change')} left out. The API lists them all.</p>
      )}
    </>
  );
});
