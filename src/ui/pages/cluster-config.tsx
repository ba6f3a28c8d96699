// The tabs for a cluster's config: its fields and their sources, what it renders, and its revisions with their diffs.
import type { Child, FC } from 'hono/jsx';
import type { Cluster, EffectiveDocument, RevisionSummary } from '../../contract/index.ts';
import { REDACTED } from '../../domain/cloud-conf/secrets.ts';
import { withObjectMap } from '../../domain/cluster/object-list.ts';
import { formatPath, isObject, ownValue, type Path } from '../../domain/json/value.ts';
import { stepOf } from '../../domain/kinds/objects/known/index.ts';
import type { KubeObject } from '../../domain/model/objects.ts';
import { toYaml } from '../../domain/text/display.ts';
import { may } from '../../hub/access/caller.ts';
import { diffRevisions, getRevision, getRevisions } from '../../hub/clusters/history.ts';
import { getEffective } from '../../hub/clusters/read.ts';
import { findUnreadable } from '../../hub/subjects/unreadable.ts';
import { plural } from '../format.ts';
import { clusterLink, planLink, profileLink } from '../links.ts';
import { Card, Empty, madeBy, Pager, Table, Time, useSome } from '../parts/blocks.tsx';
import { Changes, Code, ImpactReasons, PathLabel } from '../parts/changes.tsx';
import { FilterForm } from '../parts/forms.tsx';
import { ImpactBadges } from '../parts/status.tsx';
import { PAGE_SIZE, queryNumber, readList, readQuery } from '../request.ts';
import { clusterTab, useTabLink } from './cluster-frame.tsx';

const [MOST_FIELDS, MOST_MANIFESTS] = [300, 20];

type Profiles = EffectiveDocument['profiles'];
interface Field {
  path: string;
  value: unknown;
}

function fieldsOf(value: unknown, path: Path): Field[] {
  if (!isObject(value) || Object.keys(value).length === 0)
    return path.length > 0 ? [{ path: formatPath(path), value }] : [];
  return Object.entries(value).flatMap(([key, item]) => fieldsOf(item, [...path, key]));
}

/** The fields of `objects` come last, since there can be thousands. */
export function fieldsIn({ document }: EffectiveDocument): Field[] {
  const { objects, ...parts } = withObjectMap(document, stepOf);
  return fieldsOf({ ...parts, ...(objects && { objects }) }, []);
}

/** A profile that reaches beyond the token's selector has no page that this visitor may open. */
export const ProfileName: FC<Profiles[number]> = ({ name, revision, beyondReach }) =>
  beyondReach ? <span>{name}</span> : <a href={profileLink(name, { revision })}>{name}</a>;

export const FieldSource: FC<{ source: string | undefined; profiles: Profiles }> = ({ source, profiles }) => {
  const profile = profiles.find(({ name }) => source === `profile/${name}`);
  if (!profile) return <span class="muted">{source === 'cluster' ? 'own document' : source}</span>;
  return (
    <span class="badge odd">
      profile <ProfileName {...profile} />
    </span>
  );
};

/** The paths are shown relative to `within`. */
export const FieldTable: FC<{ fields: Field[]; effective: EffectiveDocument; within?: string }> = (props) => {
  const { sources, profiles } = props.effective;
  const { shown, rest } = useSome(props.fields, MOST_FIELDS, 'more field');
  return (
    <>
      <Table
        rows={shown}
        columns={{
          Field: ({ path }) => <PathLabel path={path.slice(props.within?.length).replace(/^\./, '') || path} />,
          Value: ({ value }) => (
            <code class="value">{(typeof value === 'string' ? value : toYaml(value)).trimEnd()}</code>
          ),
          'Set by': ({ path }) => <FieldSource source={ownValue(sources, path)} profiles={profiles} />,
        }}
        classes={{ Field: 'fill', Value: 'fill' }}
        stacked
      />
      {rest && <p class="entry">{rest}</p>}
    </>
  );
};

export const fieldsPage = clusterTab('Fields', async (c, { name }) => {
  const effective = await getEffective(c.env.hub, c.var.visitor.caller, name);
  const { document, profiles, revision } = effective;
  const fields = fieldsIn(effective);
  return (
    <Card title="Where each field came from" aside={`The effective document of the newest revision, ${revision}`}>
      <ol class="layers" aria-label="Layers, lowest priority first">
        {profiles.map((profile) => (
          <li>
            <ProfileName {...profile} />
            <span class="muted"> profile revision {profile.revision}</span>
          </li>
        ))}
        <li>{profiles.length > 0 ? "the cluster's own document on top" : 'No profile applies to this cluster'}</li>
      </ol>
      {fields.length === 0 ? (
        <Empty title="The document is empty">Nothing of this cluster is managed.</Empty>
      ) : (
        <FieldTable fields={fields} effective={effective} />
      )}
      {document.objects && (
        <p class="entry">
          To see the fields of one object, choose it among{' '}
          <a href={clusterLink(name, 'objects', { list: readList(c) })}>the objects</a>.
        </p>
      )}
    </Card>
  );
});

const Manifests: FC<{ objects: KubeObject[]; revision: number }> = ({ objects, revision }) => {
  const { shown, rest } = useSome(objects, MOST_MANIFESTS, 'more object');
  return (
    <Card title="Objects" aside={`Of revision ${revision}, in the order of applying`}>
      {objects.length > 0 ? (
        <Code text={shown.map(toYaml).join('---\n')} />
      ) : (
        <Empty title="Nothing to apply">The document has no network, infrastructure or cloud config to set.</Empty>
      )}
      {rest && <p class="entry">{rest}</p>}
    </Card>
  );
};

const Output: FC<{ title: string; about: string; text: string | null }> = ({ title, about, text }) =>
  text === null ? null : (
    <Card title={title} aside={about}>
      {text === '' ? <p class="pad muted">It is empty.</p> : <Code text={text} />}
    </Card>
  );

/** The revisions that a cluster runs, is served and was last given may all differ. */
const RevisionNotice: FC<{ cluster: Cluster; revision: number }> = ({
  cluster: { name, status, revision: newest },
  revision,
}) => {
  const tabLink = useTabLink(name);
  const { appliedRevision: applied, servedRevision: served } = status;
  const numbered = (each: number): Child =>
    each > newest ? `revision ${each}` : <a href={tabLink('rendered', { revision: each })}>revision {each}</a>;
  return (
    <p id="standing" class={`notice ${revision === applied ? 'idle' : 'warn'}`}>
      This is revision {revision}
      {revision === applied
        ? ', which the cluster last reported applied. '
        : ['. The cluster ', applied ? ['runs ', numbered(applied)] : 'has applied none', '. ']}
      {served !== applied && ['Its agent is served ', numbered(served), '. ']}
      {newest !== served && ['The newest, ', numbered(newest), ', is held back.']}
    </p>
  );
};

export const renderedPage = clusterTab('Rendered', async (c, cluster) => {
  const { revision = cluster.revision } = readQuery(c, { revision: queryNumber });
  const { rendered } = await getRevision(c.env.hub, c.var.visitor.caller, cluster.name, revision);
  const { cloudConf, ccmConf, objects, operatorNetwork } = rendered;
  return (
    <>
      <RevisionNotice cluster={cluster} revision={revision} />
      {JSON.stringify(rendered).includes(REDACTED) && (
        <p class="notice idle">
          Inline credentials are shown as <code>{REDACTED}</code>, whatever your role.
        </p>
      )}
      <Output title="cloud.conf" about="Stage 1. A changed byte reboots every node" text={cloudConf} />
      <Output title="cloud.conf of the cloud controller manager" about="Stage 2, a preview" text={ccmConf} />
      <Manifests objects={objects} revision={revision} />
      <Output
        title="Operator network"
        about="As the operator will see it, with its defaults"
        text={operatorNetwork && toYaml(operatorNetwork)}
      />
    </>
  );
});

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
