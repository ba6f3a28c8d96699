import type { Child, FC } from 'hono/jsx';
import type { Cluster } from '../../contract/index.ts';
import { REDACTED } from '../../domain/cloud-conf/secrets.ts';
import { withObjectMap } from '../../domain/cluster/object-list.ts';
import { formatPath, isObject, ownValue, type Path } from '../../domain/json/value.ts';
import { stepOf } from '../../domain/kinds/objects/known/index.ts';
import { toYaml } from '../../domain/text/yaml-write.ts';
import { getRevision } from '../../hub/clusters/history.ts';
import { getEffective } from '../../hub/clusters/read.ts';
import { clusterLink, profileLink } from '../links.ts';
import { Card, Empty, Table } from '../parts/blocks.tsx';
import { Code, FieldPath } from '../parts/code.tsx';
import { readQuery, wholeNumber } from '../query.ts';
import { clusterTab } from './cluster-frame.tsx';

function fieldsOf(value: unknown, path: Path): { path: string; value: unknown }[] {
  if (!isObject(value) || Object.keys(value).length === 0)
    return path.length > 0 ? [{ path: formatPath(path), value }] : [];
  return Object.entries(value).flatMap(([key, item]) => fieldsOf(item, [...path, key]));
}

const Source: FC<{ source: string | undefined }> = ({ source }) =>
  source?.startsWith('profile/') ? (
    <span class="badge odd">{source.replace('/', ' ')}</span>
  ) : (
    <span class="muted">{source}</span>
  );

export const fieldsPage = clusterTab('Fields', async (c, { name }) => {
  const { document, profiles, sources, revision } = await getEffective(c.env.hub, c.var.visitor.caller, name);
  const fields = fieldsOf(withObjectMap(document, stepOf), []);
  return (
    <Card title="Where each field came from" aside={`The effective document of the newest revision, ${revision}`}>
      <ol class="layers" aria-label="Layers, lowest priority first">
        {profiles.map((profile) => (
          <li>
            <a href={profileLink(profile.name, { revision: profile.revision })}>{profile.name}</a>
            <span class="muted"> profile revision {profile.revision}</span>
          </li>
        ))}
        <li>{profiles.length > 0 ? "the cluster's own document on top" : 'No profile applies to this cluster'}</li>
      </ol>
      {fields.length === 0 ? (
        <Empty title="The document is empty">Nothing of this cluster is managed.</Empty>
      ) : (
        <Table
          rows={fields}
          columns={{
            Field: ({ path }) => <FieldPath path={path} />,
            Value: ({ value }) => (
              <code class="value">{(typeof value === 'string' ? value : toYaml(value)).trimEnd()}</code>
            ),
            'Set by': ({ path }) => <Source source={ownValue(sources, path)} />,
          }}
          classes={{ Field: 'fill', Value: 'fill' }}
          stacked
        />
      )}
    </Card>
  );
});

const Output: FC<{ title: string; about: string; text: string | null }> = ({ title, about, text }) =>
  text === null ? null : (
    <Card title={title} aside={about}>
      {text === '' ? <p class="pad muted">It is empty.</p> : <Code text={text} />}
    </Card>
  );

/** The revisions that a cluster runs, is served and was last given may be three different ones. */
const Standing: FC<{ cluster: Cluster; revision: number }> = ({
  cluster: { name, status, revision: newest },
  revision,
}) => {
  const { appliedRevision: applied, servedRevision: served } = status;
  const numbered = (each: number): Child =>
    each > newest ? (
      `revision ${each}`
    ) : (
      <a href={clusterLink(name, 'rendered', { revision: each })}>revision {each}</a>
    );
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
  const { revision = cluster.revision } = readQuery(c, { revision: wholeNumber });
  const { rendered } = await getRevision(c.env.hub, c.var.visitor.caller, cluster.name, revision);
  const { cloudConf, ccmConf, objects, operatorNetwork } = rendered;
  return (
    <>
      <Standing cluster={cluster} revision={revision} />
      {JSON.stringify(rendered).includes(REDACTED) && (
        <p class="notice idle">
          Inline credentials are shown as <code>{REDACTED}</code>, whatever your role.
        </p>
      )}
      <Output title="cloud.conf" about="Stage 1. A changed byte reboots every node" text={cloudConf} />
      <Output title="cloud.conf of the cloud controller manager" about="Stage 2, a preview" text={ccmConf} />
      {objects.length > 0 ? (
        <Output
          title="Objects"
          about={`Of revision ${revision}, in the order of applying`}
          text={objects.map(toYaml).join('---\n')}
        />
      ) : (
        <Card title="Objects">
          <Empty title="Nothing to apply">The document has no network, infrastructure or cloud config to set.</Empty>
        </Card>
      )}
      <Output
        title="Operator network"
        about="As the operator will see it, with its defaults"
        text={operatorNetwork && toYaml(operatorNetwork)}
      />
    </>
  );
});
