// A fleet in which no two clusters have the same ranges, names or report, so that no memo is flattered.
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { groupOf, identityOf } from '../../src/domain/cluster/object-list.ts';
import { groupResource, kindGrant } from '../../src/domain/kinds/grants.ts';
import { objectDigest } from '../../src/domain/kinds/handling.ts';
import { pluralOf } from '../../src/domain/kinds/objects/render.ts';
import { HEALTHY, network } from '../support/documents.ts';
import { ROOT } from '../support/hub.ts';
import { configMap, digestMirrors, file, machineConfig, manifest, pool, RESTART_CHRONY } from '../support/objects.ts';
import { query } from '../support/postgres.ts';
import { rawRequest, timeToAnswer } from './load.ts';
import { clusterName, range, scattered } from './measures.ts';

const EXAMPLE = JSON.stringify(parse(readFileSync(`${ROOT}examples/azure.yaml`, 'utf8')));

const address = (number) => [24, 16, 8, 0].map((shift) => (number >>> shift) & 255).join('.');
const block = (firstOctet, length, i) => address(firstOctet * 2 ** 24 + i * 2 ** (32 - length));
export const networkOf = (i) => network(`${block(11, 18, i)}/18`, `${block(64, 22, i)}/22`);

/** `examples/azure.yaml`, with the cluster's own ranges, resource names and subscription. */
export function documentOf(i) {
  const text = EXAMPLE.replaceAll('payments', clusterName(i)).replace('000000000002', String(i).padStart(12, '0'));
  return {
    ...JSON.parse(text),
    labels: { env: i % 10 === 0 ? 'staging' : 'prod', site: `site-${i}` },
    network: networkOf(i),
    addressing: { machineNetwork: [`${block(80, 22, i)}/22`] },
  };
}

const lines = (count, seed) => range(0, count).map((i) => `option${i} = ${objectDigest({ seed, i }).slice(0, 48)}\n`);
const WORKERS = { 'node-role.kubernetes.io/worker': '' };
const inMetalLb = (kind, spec) =>
  manifest('metallb.io/v1beta1', kind, 'services', { spec }, { namespace: 'metallb-system' });

function vlan(id) {
  const interfaces = [{ name: `eth1.${id}`, type: 'vlan', state: 'up', vlan: { 'base-iface': 'eth1', id } }];
  const config = JSON.stringify({ cniVersion: '0.4.0', type: 'macvlan', master: `eth1.${id}`, ipam: { type: 'dhcp' } });
  return [
    manifest('nmstate.io/v1', 'NodeNetworkConfigurationPolicy', `vlan-${id}`, {
      spec: { nodeSelector: WORKERS, desiredState: { interfaces } },
    }),
    manifest(
      'k8s.cni.cncf.io/v1',
      'NetworkAttachmentDefinition',
      `vlan-${id}`,
      { spec: { config } },
      { namespace: 'apps' },
    ),
  ];
}

/** The object that the benchmark edits. A change of it reboots the workers. */
export const edited = (edit) =>
  machineConfig('99-worker-motd', { files: [file('/etc/motd', `Welcome, ${edit}\n${lines(16, 'motd').join('')}`)] });

/** 60 KB of what fleets keep. The hosts' and the addresses' checks have six of them to judge against each cluster. */
export const thirtyObjects = (edit) => [
  edited(edit),
  ...range(0, 12).map((i) =>
    machineConfig(`99-bench-${i}`, {
      role: i % 3 === 0 ? 'master' : 'worker',
      files: [file(`/etc/bench/${i}.conf`, lines(16 * (1 + (i % 4)), i).join(''))],
    }),
  ),
  RESTART_CHRONY,
  ...range(0, 3).map((i) => digestMirrors(`mirrors-${i}`, `mirror-${i}.example.org/apps`)),
  manifest('v1', 'Namespace', 'apps'),
  ...range(0, 6).map((i) => configMap(`settings-${i}`, { config: lines(32, `settings-${i}`).join('') })),
  ...[100, 200].flatMap(vlan),
  inMetalLb('IPAddressPool', { addresses: ['192.168.10.0/24'] }),
  inMetalLb('L2Advertisement', { ipAddressPools: ['services'] }),
];

const GRANTS = thirtyObjects(0).map((each) => kindGrant(groupResource(groupOf(each), pluralOf(each, [], undefined))));
const AGENT = { version: 'bench', features: ['write:*', ...new Set(GRANTS)] };
const GATES = Object.fromEntries(range(0, 60).map((i) => [`SomeFeatureGate${i}`, i % 2 === 0]));

function observedOf(i) {
  const { network, infrastructure, cloudConfig } = documentOf(i);
  const pools = { master: 3, worker: 2 + (i % 5) };
  const nodesOf = (role, first) => ({
    labels: { [`node-role.kubernetes.io/${role}`]: '' },
    nodes: range(first, first + pools[role]).map((n) => ({
      name: `${clusterName(i)}-${role}-${n}`,
      ips: [block(80, 22, i).replace(/0$/, String(n))],
    })),
  });
  return {
    release: '4.20',
    featureGates: GATES,
    network: { ...network, status: network.spec },
    infrastructure,
    cloudConfig,
    nodeCount: pools.master + pools.worker,
    pools,
    mayPausePools: true,
    nodeInputs: [pool('master'), pool('worker')],
    hosts: { groups: [nodesOf('master', 10), nodesOf('worker', 20)] },
  };
}

/** Seconds to create these clusters. */
export function createClusters(hub, numbers, connections?) {
  const put = (i) => rawRequest('PUT', `/v1/clusters/${clusterName(i)}`, hub.token, { body: documentOf(i) });
  return timeToAnswer(hub.url, scattered(numbers).map(put), 201, connections);
}

/** Every cluster reports that it runs what it is served, with all that it sees of itself. */
export async function reportAll(hub) {
  const { objects, handling = [] } = await hub.api('GET', `/v1/clusters/${clusterName(0)}/bundle`);
  const listed = objects.filter(({ metadata }) => handling.some(({ names }) => names.join().includes(metadata.name)));
  const entry = (object) => ({ exists: true, origin: 'created', matches: objectDigest(object).slice(0, 16) });
  const managedObjects = Object.fromEntries(listed.map((object) => [identityOf(object), entry(object)]));
  const states = objects.map(({ apiVersion, kind, metadata: { namespace, name } }) => ({
    ...{ apiVersion, kind, namespace, name },
    state: 'Unchanged',
  }));
  const rows = await query(hub.env.DATABASE_URL, 'select name, served_revision, served_digest from clusters');
  const reports = rows.map(({ name, served_revision: appliedRevision, served_digest: appliedDigest }) => {
    const observed = { ...observedOf(Number(name.slice(-6))), managedObjects };
    const body = { appliedRevision, appliedDigest, conditions: HEALTHY, objects: states, observed, agent: AGENT };
    return rawRequest('PUT', `/v1/clusters/${name}/status`, hub.token, { body });
  });
  await timeToAnswer(hub.url, reports, 204, 32);
}
