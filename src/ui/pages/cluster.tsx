import type { FC } from 'hono/jsx';
import { claimCursor } from '../../contract/addresses.ts';
import type { AddressClaim, Cluster, ClusterStatus, EffectiveDocument } from '../../contract/index.ts';
import type { Condition } from '../../contract/protocol.ts';
import { identityOfReported } from '../../domain/evaluation/drift.ts';
import { POOLS_PAUSED } from '../../domain/model/constants.ts';
import type { Capacity } from '../../domain/model/verdict.ts';
import { getAddresses } from '../../hub/addresses/claims.ts';
import { getEffective } from '../../hub/clusters/read.ts';
import { offer } from '../actions/action.tsx';
import { CLUSTER_ACTIONS } from '../actions/cluster.tsx';
import { formatAddresses, formatWindow } from '../format.ts';
import { AUDIT, DISRUPTIONS, policyLink, withQuery } from '../links.ts';
import { describeClaim, RangeLink } from '../map/claims.tsx';
import { Card, Entry, Facts, Some, Table, Time, useSome } from '../parts/blocks.tsx';
import { Drift, FindingEntries } from '../parts/changes.tsx';
import { AdviceBox, type Tone } from '../parts/status.tsx';
import type { UiContext } from '../request.ts';
import { ProfileName } from './cluster-config.tsx';
import { clusterTab, useTabLink } from './cluster-frame.tsx';
import { needsAttention, ObjectLink, ObjectName, ReportDetail, ReportedState } from './cluster-objects.tsx';

const [MOST_ENTRIES, MOST_RANGES, CLAIMS_PER_READ] = [10, 20, 1000];

/** For each condition that the hub reads: the status that is fine, and the tone for the opposite status. */
const CONDITION_TONES = new Map<string, [Condition['status'], Tone]>([
  ['Available', ['True', 'bad']],
  ['Progressing', ['False', 'busy']],
  ['Degraded', ['False', 'bad']],
  ['Drifted', ['False', 'warn']],
  ['Suspended', ['False', 'warn']],
  [POOLS_PAUSED, ['False', 'warn']],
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

const TroubledObjects: FC<{ cluster: string; status: ClusterStatus }> = ({ cluster, status }) => {
  const objects = status.objects.filter(needsAttention);
  return objects.length === 0 ? null : (
    <Card
      id="objects"
      title="Objects that need attention"
      aside={<ObjectLink cluster={cluster}>All objects</ObjectLink>}
    >
      <Some
        items={objects.toSorted((a, b) => Number(b.state === 'Failed') - Number(a.state === 'Failed'))}
        most={MOST_ENTRIES}
        entries
        each={(object) => (
          <Entry
            line={[
              <ReportedState state={object.state} silent={status.lastReport !== null} />,
              <ObjectLink cluster={cluster} id={identityOfReported(object)}>
                <ObjectName {...object} />
              </ObjectLink>,
            ]}
          >
            <ReportDetail {...object} />
          </Entry>
        )}
      />
    </Card>
  );
};

const BrokenRules: FC<{ rules: ClusterStatus['brokenRules'] }> = ({ rules }) =>
  rules.length === 0 ? null : (
    <Card id="rules" title="Rules that it breaks" aside="By its newest revision">
      {rules.map(({ policy, name, rule, message, fault }) => (
        <Entry
          line={[<strong>{name}</strong>, <a href={policyLink(policy)}>Policy {policy}</a>, <code>{rule}</code>]}
          message={message}
        >
          {fault && <p class="message">The rule {fault}.</p>}
        </Entry>
      ))}
    </Card>
  );

/** Leaves out broken policy rules. Their own card is up to date, while their warnings date from the last write. */
const Warnings: FC<{ warnings: ClusterStatus['warnings'] }> = ({ warnings }) => {
  const others = warnings
    .filter(({ rule }) => rule !== 'policy-still-broken')
    .sort((a, b) => Number(b.layer === 'hazard') - Number(a.layer === 'hazard'));
  return others.length === 0 ? null : (
    <Card title="Findings">
      <Some items={others} most={MOST_ENTRIES} entries each={(warning) => <FindingEntries findings={[warning]} />} />
    </Card>
  );
};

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

const Ranges: FC<{ claims: AddressClaim[] }> = ({ claims }) => {
  const { shown, rest } = useSome(claims, MOST_RANGES);
  return (
    <Card id="ranges" title="Addresses">
      <Facts facts={shown.map((claim) => [describeClaim(claim), <RangeLink {...claim} />])} />
      {rest && <p class="entry">{rest}</p>}
    </Card>
  );
};

async function claimsOf(c: UiContext, cluster: string, cursor?: string): Promise<AddressClaim[]> {
  const { items, next } = await getAddresses(c.env.hub, c.var.visitor.caller, {
    cluster,
    after: cursor ? claimCursor.parse(cursor) : undefined,
    limit: CLAIMS_PER_READ,
  });
  return next ? [...items, ...(await claimsOf(c, cluster, next))] : items;
}

const Details: FC<{ cluster: Cluster; status: ClusterStatus; effective: EffectiveDocument }> = (props) => {
  const { cluster, status } = props;
  const { document: effective, profiles } = props.effective;
  const { nodes, servedRevision: from } = status;
  const tabLink = useTabLink(cluster.name);
  const window = effective.maintenanceWindow;
  const facts = {
    Platform: status.platform ?? 'unknown',
    Release: status.release,
    'Feature set': effective.featureSet ?? 'Default',
    Mode: status.hold ? 'observe, while held' : (effective.mode ?? 'enforce'),
    Profiles:
      profiles.length > 0 ? profiles.map((profile, i) => [i > 0 && ', ', <ProfileName {...profile} />]) : undefined,
    'Newest revision': <a href={tabLink('diff')}>{cluster.revision}</a>,
    'Served revision': [
      from,
      from < cluster.revision && [' · ', <a href={tabLink('diff', { from })}>see what waits</a>],
    ],
    'Applied revision': status.appliedRevision || 'none',
    'Attempted revision': status.attemptedRevision ?? undefined,
    Nodes: nodes
      ? `${nodes.updated} of ${nodes.total} updated${nodes.degraded > 0 ? `, ${nodes.degraded} degraded` : ''}`
      : undefined,
    Agent: status.agent?.version,
    'Agent last seen': status.lastSeen ? <Time at={status.lastSeen} /> : 'never',
    'Addressing domain': effective.addressing?.domain,
    Window: window && formatWindow(window),
    History: <a href={withQuery(AUDIT, { kind: 'cluster', name: cluster.name })}>Audit events</a>,
    Disruptions: <a href={withQuery(DISRUPTIONS, { cluster: cluster.name })}>What was disrupted</a>,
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
  const [subject, effective, claims] = await Promise.all([
    CLUSTER_ACTIONS.load(c),
    getEffective(hub, caller, name),
    claimsOf(c, name),
  ]);
  const { status } = subject;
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
      {await offer(c, CLUSTER_ACTIONS, subject)}
      <div id="overview" class="with-aside broad">
        <div class="stack">
          <BrokenRules rules={status.brokenRules} />
          {status.appliedRevision !== null && <Report status={status} />}
          <TroubledObjects cluster={name} status={status} />
          <Warnings warnings={status.warnings} />
        </div>
        <div class="stack">
          <Details cluster={cluster} status={status} effective={effective} />
          {!!status.capacity?.families.length && <CapacityTable capacity={status.capacity} />}
          {claims.length > 0 && <Ranges claims={claims} />}
        </div>
      </div>
    </>
  );
});
