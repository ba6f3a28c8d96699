import type { FC } from 'hono/jsx';
import type { AddressClaim, Cluster, ClusterStatus, EffectiveDocument } from '../../contract/index.ts';
import type { Condition, ObjectReport } from '../../contract/protocol.ts';
import { POOLS_PAUSED } from '../../domain/model/constants.ts';
import type { Capacity } from '../../domain/model/verdict.ts';
import { getAddresses } from '../../hub/addresses/claims.ts';
import { getEffective } from '../../hub/clusters/read.ts';
import { offer } from '../actions/action.tsx';
import { CLUSTER_ACTIONS } from '../actions/cluster.tsx';
import { formatAddresses } from '../format.ts';
import { AUDIT, clusterLink, profileLink, withQuery } from '../links.ts';
import { describeClaim, RangeLink } from '../map/claims.tsx';
import { AdviceBox } from '../parts/advice.tsx';
import { Card, Entry, Facts, Table, Time } from '../parts/blocks.tsx';
import { Drift, Findings } from '../parts/changes.tsx';
import { FieldPath } from '../parts/code.tsx';
import type { Tone } from '../parts/status.tsx';
import { clusterTab } from './cluster-frame.tsx';

const MOST_RANGES = 100;

/** For each condition that the hub reads: the status that is fine, and the tone of the other. */
const CONDITION_TONES = new Map<string, [Condition['status'], Tone]>([
  ['Available', ['True', 'bad']],
  ['Progressing', ['False', 'busy']],
  ['Degraded', ['False', 'bad']],
  ['Drifted', ['False', 'warn']],
  ['Suspended', ['False', 'warn']],
  [POOLS_PAUSED, ['False', 'warn']],
]);
const OBJECT_TONES = new Map<string, Tone>([
  ['Unchanged', 'good'],
  ['Applied', 'good'],
  ['Waiting', 'busy'],
  ['Differs', 'warn'],
  ['Failed', 'bad'],
]);

function toneOf({ type, status }: Condition): Tone {
  const [fine, otherwise] = CONDITION_TONES.get(type) ?? [];
  if (!otherwise || status === 'Unknown') return 'idle';
  return status === fine ? 'good' : otherwise;
}

const Conditions: FC<{ conditions: Condition[] }> = ({ conditions }) => (
  <Table
    rows={conditions.toSorted((a, b) => Number(toneOf(a) === 'good') - Number(toneOf(b) === 'good'))}
    columns={{
      Type: ({ type }) => type,
      Status: (condition) => <span class={`badge ${toneOf(condition)}`}>{condition.status}</span>,
      Reason: ({ reason, message }) => [reason, message && <p class="message">{message}</p>],
      Since: ({ lastTransitionTime }) => lastTransitionTime && <Time at={lastTransitionTime} />,
    }}
    classes={{ Reason: 'fill', Since: 'muted' }}
    rowHeader="Type"
    stacked
  />
);

const Objects: FC<{ objects: ObjectReport[] }> = ({ objects }) => (
  <Card title="Objects" aside="As the agent last reported them">
    {objects.map(({ apiVersion, kind, namespace, name, state, paths = [], message }) => (
      <Entry
        line={[
          <span class={`badge ${OBJECT_TONES.get(state) ?? 'idle'}`}>{state}</span>,
          <strong>{`${kind} ${namespace ? `${namespace}/` : ''}${name}`}</strong>,
          <span class="muted">{apiVersion}</span>,
        ]}
        message={message}
      >
        {paths.map((path) => (
          <p>
            <FieldPath path={path} />
          </p>
        ))}
      </Entry>
    ))}
  </Card>
);

const CAPACITIES = [
  ['Nodes', 'nodeSubnets'],
  ['Pods per node', 'podAddressesPerNode'],
  ['Services', 'serviceAddresses'],
] as const;

const CapacityTable: FC<{ capacity: Capacity }> = ({ capacity: { families } }) => {
  const columns: Record<string, (row: (typeof CAPACITIES)[number]) => string> = { 'Addresses for': ([title]) => title };
  for (const each of families)
    columns[each.family] = ([, key]) => (each[key] === null ? '–' : formatAddresses(each[key]));
  return (
    <Card title="Capacity">
      <Table rows={CAPACITIES} columns={columns} classes={{ IPv4: 'number', IPv6: 'number' }} />
    </Card>
  );
};

const Ranges: FC<{ claims: AddressClaim[] }> = ({ claims }) => (
  <Card title="Addresses">
    <Facts facts={claims.map((claim) => [describeClaim(claim), <RangeLink {...claim} />])} />
  </Card>
);

const Details: FC<{ cluster: Cluster; status: ClusterStatus; effective: EffectiveDocument }> = (props) => {
  const { cluster, status } = props;
  const { document: effective, profiles } = props.effective;
  const { nodes, servedRevision: from } = status;
  const window = effective.maintenanceWindow;
  const facts = {
    Platform: status.platform ?? 'unknown',
    Release: status.release,
    'Feature set': effective.featureSet ?? 'Default',
    Mode: status.hold ? 'observe, while held' : (effective.mode ?? 'enforce'),
    Profiles:
      profiles.length > 0
        ? profiles.map(({ name }, i) => [i > 0 && ', ', <a href={profileLink(name)}>{name}</a>])
        : undefined,
    'Newest revision': <a href={clusterLink(cluster.name, 'diff')}>{cluster.revision}</a>,
    'Served revision': [
      from,
      from < cluster.revision && [' · ', <a href={clusterLink(cluster.name, 'diff', { from })}>see what waits</a>],
    ],
    'Applied revision': status.appliedRevision || 'none',
    'Attempted revision': status.attemptedRevision ?? undefined,
    Nodes: nodes
      ? `${nodes.updated} of ${nodes.total} updated${nodes.degraded > 0 ? `, ${nodes.degraded} degraded` : ''}`
      : undefined,
    Agent: status.agent?.version,
    'Agent last seen': status.lastSeen ? <Time at={status.lastSeen} /> : 'never',
    'Addressing domain': effective.addressing?.domain,
    Window: window && `${window.days?.join(', ') ?? 'Daily'} ${window.start}–${window.end} ${window.timeZone}`,
    History: <a href={withQuery(AUDIT, { kind: 'cluster', name: cluster.name })}>Audit events</a>,
  };
  return (
    <Card title="Details">
      <Facts facts={Object.entries(facts)} />
    </Card>
  );
};

const Report: FC<{ status: ClusterStatus }> = ({ status: { lastReport, conditions } }) =>
  lastReport ? (
    <Card
      title="Last report"
      aside={[lastReport.at && [<Time at={lastReport.at} />, '. '], 'It may no longer be true']}
    >
      <Conditions conditions={lastReport.conditions} />
    </Card>
  ) : (
    <Card title="Conditions">
      <Conditions conditions={conditions} />
    </Card>
  );

export const clusterPage = clusterTab('Overview', async (c, cluster) => {
  const [{ hub }, { caller }, { name }] = [c.env, c.var.visitor, cluster];
  const [tended, effective, claims] = await Promise.all([
    CLUSTER_ACTIONS.load(c),
    getEffective(hub, caller, name),
    getAddresses(hub, caller, { cluster: name, limit: MOST_RANGES }),
  ]);
  const { status } = tended;
  return (
    <>
      {status.advice.length > 0 && (
        <div id="advice" class="stack">
          {status.advice.map((advice) => (
            <AdviceBox {...advice} />
          ))}
        </div>
      )}
      <Drift title={status.lastReport ? 'Drift, as last reported' : 'Drift'} fields={status.drift} />
      {await offer(c, CLUSTER_ACTIONS, tended)}
      <div id="overview" class="with-aside broad">
        <div class="stack">
          {status.appliedRevision !== null && <Report status={status} />}
          <Findings title="Findings" findings={status.warnings} />
          {status.objects.length > 0 && <Objects objects={status.objects} />}
        </div>
        <div class="stack">
          <Details cluster={cluster} status={status} effective={effective} />
          {!!status.capacity?.families.length && <CapacityTable capacity={status.capacity} />}
          {claims.items.length > 0 && <Ranges claims={claims.items} />}
        </div>
      </div>
    </>
  );
});
