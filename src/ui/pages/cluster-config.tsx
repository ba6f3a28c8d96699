import type { Child, FC } from 'hono/jsx';
import type { Cluster, EffectiveDocument } from '../../contract/index.ts';
import { REDACTED } from '../../domain/cloud-conf/secrets.ts';
import { withObjectMap } from '../../domain/cluster/object-list.ts';
import { formatPath, isObject, ownValue, type Path } from '../../domain/json/value.ts';
import { stepOf } from '../../domain/kinds/objects/known/index.ts';
import type { KubeObject } from '../../domain/model/objects.ts';
import { toYaml } from '../../domain/text/display.ts';
import { getRevision } from '../../hub/clusters/history.ts';
import { getEffective } from '../../hub/clusters/read.ts';
import { clusterLink, profileLink } from '../links.ts';
import { Card, Empty, Table, useSome } from '../parts/blocks.tsx';
import { Code, FieldPath } from '../parts/changes.tsx';
import { queryNumber, readList, readQuery } from '../request.ts';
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
          Field: ({ path }) => <FieldPath path={path.slice(props.within?.length).replace(/^\./, '') || path} />,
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
