import type { FC } from 'hono/jsx';
import type { ClusterDocument } from '../../domain/document.ts';
import type { Finding } from '../../domain/finding.ts';
import type { Condition, ObjectReport } from '../../domain/protocol.ts';
import type { AddressClaim, Cluster, ClusterStatus } from '../../domain/resources.ts';
import type { Capacity } from '../../domain/verdict.ts';
import { getAddresses } from '../../hub/addresses.ts';
import { getEffective, getStatus } from '../../hub/clusters/read.ts';
import { formatAddresses } from '../format.ts';
import { clusterLink, domainLink } from '../links.ts';
import { holding } from '../map/claims.tsx';
import { Card, Empty, Facts, Table, Time } from '../parts/blocks.tsx';
import { FieldPath } from '../parts/code.tsx';
import type { Tone } from '../parts/status.tsx';
import { clusterTab } from './cluster-frame.tsx';

const MOST_RANGES = 100;

/** For each condition that the hub reads: the status that is fine, and the tone of the other. */
const READINGS = new Map<string, [Condition['status'], Tone]>([
  ['Available', ['True', 'bad']],
  ['Progressing', ['False', 'busy']],
  ['Degraded', ['False', 'bad']],
  ['Drifted', ['False', 'warn']],
]);
const OBJECT_TONES = new Map<string, Tone>([
  ['Unchanged', 'good'],
  ['Applied', 'good'],
  ['Differs', 'warn'],
  ['Failed', 'bad'],
]);

function toneOf({ type, status }: Condition): Tone {
  const [fine, otherwise] = READINGS.get(type) ?? [];
  if (!otherwise || status === 'Unknown') return 'idle';
  return status === fine ? 'good' : otherwise;
}

const Conditions: FC<{ conditions: Condition[] }> = ({ conditions }) => (
  <Card title="Conditions">
    <Table columns={['Type', 'Status', 'Reason', 'Since']} stacked>
      {conditions.map((condition) => (
        <tr>
          <th scope="row">{condition.type}</th>
          <td>
            <span class={`badge ${toneOf(condition)}`}>{condition.status}</span>
          </td>
          <td class="fill">
            {condition.reason}
            {condition.message && <p class="message">{condition.message}</p>}
          </td>
          <td class="nowrap muted">{condition.lastTransitionTime && <Time at={condition.lastTransitionTime} />}</td>
        </tr>
      ))}
    </Table>
  </Card>
);

const Findings: FC<{ warnings: Finding[] }> = ({ warnings }) => (
  <Card title="Findings">
    {warnings.length === 0 && <p class="pad muted">The newest revision has no warnings.</p>}
    {warnings.map(({ layer, rule, path, message }) => (
      <div class="entry">
        <div class="chips">
          <span class="badge warn">{layer}</span>
          <strong>{rule}</strong>
          <FieldPath path={path} />
        </div>
        <p class="message">{message}</p>
      </div>
    ))}
  </Card>
);

const Objects: FC<{ objects: ObjectReport[] }> = ({ objects }) => (
  <Card title="Objects" aside="As the agent last reported them">
    {objects.map(({ apiVersion, kind, namespace, name, state, paths = [], message }) => (
      <div class="entry">
        <div class="chips">
          <span class={`badge ${OBJECT_TONES.get(state) ?? 'idle'}`}>{state}</span>
          <strong>{`${kind} ${namespace ? `${namespace}/` : ''}${name}`}</strong>
          <span class="muted">{apiVersion}</span>
        </div>
        {message && <p class="message">{message}</p>}
        {paths.map((path) => (
          <p>
            <FieldPath path={path} />
          </p>
        ))}
      </div>
    ))}
  </Card>
);

const CAPACITIES = { nodeSubnets: 'Nodes', podAddressesPerNode: 'Pods per node', serviceAddresses: 'Services' };

const CapacityTable: FC<{ capacity: Capacity }> = ({ capacity: { families } }) => (
  <Card title="Capacity">
    <Table columns={['Addresses for', ...families.map(({ family }): [string, string] => [family, 'number'])]}>
      {Object.entries(CAPACITIES).map(([key, title]) => (
        <tr>
          <td>{title}</td>
          {families.map((family) => {
            const count = family[key as keyof typeof CAPACITIES];
            return <td class="number">{count === null ? '–' : formatAddresses(count)}</td>;
          })}
        </tr>
      ))}
    </Table>
  </Card>
);

const Ranges: FC<{ claims: AddressClaim[] }> = ({ claims }) => (
  <Card title="Addresses">
    <dl class="facts">
      {claims.map((claim) => (
        <div>
          <dt>{holding(claim)}</dt>
          <dd>
            <a class="mono" href={domainLink(claim.domain, { range: claim.cidr })}>
              {claim.cidr}
            </a>
          </dd>
        </div>
      ))}
    </dl>
  </Card>
);

const Details: FC<{ cluster: Cluster; status: ClusterStatus; effective: ClusterDocument }> = (props) => {
  const { cluster, status, effective } = props;
  const window = effective.maintenanceWindow;
  const facts = {
    Platform: status.platform ?? 'unknown',
    Release: status.release,
    'Feature set': effective.featureSet ?? 'Default',
    Mode: effective.mode ?? 'enforce',
    'Newest revision': <a href={clusterLink(cluster.name, 'diff')}>{cluster.revision}</a>,
    'Served revision': status.servedRevision,
    'Applied revision': status.appliedRevision || 'none',
    'Attempted revision': status.attemptedRevision ?? undefined,
    'Agent last seen': status.lastSeen ? <Time at={status.lastSeen} /> : 'never',
    'Addressing domain': effective.addressing?.domain,
    Window: window && `${window.days?.join(', ') ?? 'Daily'} ${window.start}–${window.end} ${window.timeZone}`,
  };
  return (
    <Card title="Details">
      <Facts facts={facts} />
    </Card>
  );
};

export const clusterPage = clusterTab('Overview', async (c, cluster) => {
  const [{ hub }, { caller }, { name }] = [c.env, c.var.visitor, cluster];
  const [status, effective, claims] = await Promise.all([
    getStatus(hub, caller, name),
    getEffective(hub, caller, name),
    getAddresses(hub, caller, { cluster: name, limit: MOST_RANGES }),
  ]);
  const wait = status.held === 'paused' ? 'the cluster is unpaused' : 'its maintenance window opens';
  return (
    <>
      {status.held && (
        <p class="notice warn">
          Revision {cluster.revision} is held back until {wait}.{' '}
          <a href={clusterLink(name, 'diff', { from: status.servedRevision })}>See what waits</a>
        </p>
      )}
      <div class="with-aside broad">
        <div class="stack">
          {status.lastSeen ? (
            <Conditions conditions={status.conditions} />
          ) : (
            <Card title="Conditions">
              <Empty title="No agent has reported yet" command={`fleetconf enroll ${name} | oc apply -f -`} />
            </Card>
          )}
          <Findings warnings={status.warnings} />
          {status.objects.length > 0 && <Objects objects={status.objects} />}
        </div>
        <div class="stack">
          <Details cluster={cluster} status={status} effective={effective.document} />
          {status.capacity && <CapacityTable capacity={status.capacity} />}
          {claims.items.length > 0 && <Ranges claims={claims.items} />}
        </div>
      </div>
    </>
  );
});
