import type { FC } from 'hono/jsx';
import type { Cluster, RevisionSummary } from '../../contract/index.ts';
import { toYaml } from '../../domain/text/display.ts';
import { may } from '../../hub/access/actions.ts';
import { diffRevisions, getRevision, getRevisions } from '../../hub/clusters/history.ts';
import { findUnreadable } from '../../hub/subjects/unreadable.ts';
import { plural } from '../format.ts';
import { clusterLink, planLink } from '../links.ts';
import { Card, Empty, madeBy, Pager, Table, Time } from '../parts/blocks.tsx';
import { Changes, Code, ImpactReasons } from '../parts/changes.tsx';
import { FilterForm } from '../parts/forms.tsx';
import { ImpactBadges } from '../parts/status.tsx';
import { PAGE_SIZE, queryNumber, readList, readQuery } from '../request.ts';
import { clusterTab } from './cluster-frame.tsx';

const Compare: FC<{ cluster: Cluster; from: number; to: number }> = ({ cluster, ...chosen }) => (
  <FilterForm action={clusterLink(cluster.name, 'diff')} label="Compare revisions" button="Compare">
    {(['from', 'to'] as const).map((side) => (
      <div class="field">
        <label for={side}>{side === 'from' ? 'From revision' : 'To revision'}</label>
        <input id={side} name={side} type="number" min={1} max={cluster.revision} value={chosen[side]} required />
      </div>
    ))}
  </FilterForm>
);

/** What the cluster has reported of a revision. */
const Evidence: FC<{ of: RevisionSummary }> = ({ of: { appliedAt, settledAt, disruptedNodes, carriedBy } }) => {
  if (!appliedAt) return <span class="muted">{carriedBy ? `Skipped for revision ${carriedBy}` : 'No record'}</span>;
  return (
    <span>
      Applied <Time at={appliedAt} />
      <small class="below">
        {settledAt ? ['Settled ', <Time at={settledAt} />] : 'Not seen to settle'}
        {disruptedNodes !== null && ` · ${plural(disruptedNodes, 'node')} disrupted`}
      </small>
    </span>
  );
};

export const revisionsPage = clusterTab('Revisions', async (c, cluster) => {
  const { name, status } = cluster;
  const { cursor } = readQuery(c, { cursor: queryNumber });
  const list = readList(c);
  // One more than is shown, since the last row links to the revision before it.
  const { items } = await getRevisions(c.env.hub, c.var.visitor.caller, name, { limit: PAGE_SIZE + 1, cursor });
  const next = items.length > PAGE_SIZE ? String(items[PAGE_SIZE - 1]?.revision) : null;
  const [newest, earlier] = items;
  const mayRollBack = may(c.var.visitor.actor, 'rollBackCluster');
  return (
    <section class="card" aria-label="Revisions">
      {newest && earlier && <Compare cluster={cluster} from={earlier.revision} to={newest.revision} />}
      <Table
        rows={items.slice(0, PAGE_SIZE)}
        columns={{
          Revision: ({ revision }) => [
            <a href={clusterLink(name, 'rendered', { revision, list })}>Revision {revision}</a>,
            revision === status.appliedRevision && [' ', <span class="badge good">Applied</span>],
            revision > status.servedRevision && [' ', <span class="badge warn">Not served</span>],
          ],
          'Made by': ({ cause, actor }) => madeBy(cause, actor),
          Impact: ({ impact }) => <ImpactBadges impact={impact} />,
          When: ({ createdAt }) => <Time at={createdAt} />,
          'In the cluster': (revision) => <Evidence of={revision} />,
          Changes({ revision: to }, index) {
            const from = items[index + 1]?.revision;
            return [
              <a href={clusterLink(name, 'diff', { from, to, list })}>{from ? `Diff from ${from}` : 'Content'}</a>,
              mayRollBack &&
                to < cluster.revision && [
                  ' · ',
                  <a href={clusterLink(name, 'do/roll-back', { revision: to, list })}>Roll back to it…</a>,
                ],
            ];
          },
        }}
        classes={{ Revision: 'nowrap', When: 'muted', Changes: 'nowrap' }}
        rowHeader="Revision"
        stacked
      />
      <Pager next={next} />
    </section>
  );
});

export const diffPage = clusterTab('Revisions', async (c, cluster) => {
  const [{ hub }, { caller }] = [c.env, c.var.visitor];
  const query = readQuery(c, { from: queryNumber, to: queryNumber });
  const to = query.to ?? cluster.revision;
  // Not `to - 1`: a hub that was restored from a backup skips the numbers that its agents have used.
  const earlier = await getRevisions(hub, caller, cluster.name, { limit: 1, cursor: to });
  const from = query.from ?? earlier.items[0]?.revision ?? to;
  const { createdAt, actor, cause, provenance, effective } = await getRevision(hub, caller, cluster.name, to);
  const plan = provenance?.plan ? ({ kind: 'plan', name: provenance.plan } as const) : undefined;
  const isUnreadable = await findUnreadable(hub, caller, plan ? [plan] : []);
  const origin = (
    <p class="pad">
      Revision {to} was made by <bdi>{actor}</bdi> ({cause}), <Time at={createdAt} />.{' '}
      {plan && !isUnreadable(plan) && <a href={planLink(plan.name)}>See its plan</a>}
    </p>
  );
  if (from === to) {
    return [
      <Card title={`Revision ${to}`}>{origin}</Card>,
      <Card title="Its effective document">
        <Code text={toYaml(effective)} />
      </Card>,
    ];
  }
  const { diff, impact } = await diffRevisions(hub, caller, cluster.name, { from, to });
  return (
    <>
      <Card title={`From revision ${from} to ${to}`} aside={<ImpactBadges impact={impact} />}>
        <Compare cluster={cluster} from={from} to={to} />
        {origin}
        <ImpactReasons {...impact} />
      </Card>
      <Card title="Differences">{diff.length > 0 ? <Changes diff={diff} /> : <Empty title="None" />}</Card>
    </>
  );
});
