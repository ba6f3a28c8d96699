import { describe, expect, it } from 'vitest';
import { MACHINE_SET_RULES } from '../../../src/domain/kinds/machine-sets/check.ts';
import { nutanix, on, summary, verdictOf } from '../cloud/documents.ts';

const named = (name) => ({ type: 'name', name });
const subnets = (count) => Array.from({ length: count }, (_, i) => named(`vlan-${i}`));
const domain = (name) => ({
  name,
  cluster: { type: 'Name', name: 'rack-1' },
  subnets: [{ type: 'Name', name: 'vlan-0' }],
});
const inDomain = (name) => ({ failureDomain: { name } });

function cluster(providerSpec, { domains = ['north'], ...rest } = {}) {
  const machineSets = providerSpec && { workers: { providerSpec } };
  return on('Nutanix', '{}', { ...nutanix({ failureDomains: domains.map(domain) }), machineSets, ...rest });
}

const FIELDS = 'machineSets.workers.providerSpec';
const DOMAINS = 'infrastructure.spec.platformSpec.nutanix.failureDomains';
const IN_SOUTH = cluster(inDomain('south'), { domains: ['north', 'south'] });

/** By rule: what is tried, the document or [document, previous], and its one finding's severity and path. */
const CASES = {
  'machine-set-platform': [
    ['AWS', on('AWS', '', { machineSets: { workers: { providerSpec: { vcpuSockets: 2 } } } }), 'error', 'machineSets'],
  ],
  'machine-set-field': [
    ["Infrastructure's spelling", cluster({ cluster: { type: 'Name', name: 'a' } }), 'error', `${FIELDS}.cluster`],
    [
      'an identifier without its value',
      cluster({ subnets: [{ type: 'uuid', name: 'a' }] }),
      'error',
      `${FIELDS}.subnets[0]`,
    ],
    ['a Secret with no name', cluster({ userDataSecret: { name: '' } }), 'error', `${FIELDS}.userDataSecret`],
    ['a size that is no quantity', cluster({ memorySize: '16GB' }), 'error', `${FIELDS}.memorySize`],
    ['half a socket', cluster({ vcpuSockets: 1.5 }), 'error', `${FIELDS}.vcpuSockets`],
    ['a boot type', cluster({ bootType: 'uefi' }), 'error', `${FIELDS}.bootType`],
    ['a category with no value', cluster({ categories: [{ key: 'a' }] }), 'error', `${FIELDS}.categories`],
    ['an unknown field', cluster({ subnet: [] }), 'warning', `${FIELDS}.subnet`],
  ],
  'machine-set-subnets': [
    ['none', cluster({ subnets: [] }), 'error', `${FIELDS}.subnets`],
    ['33', cluster({ subnets: subnets(33) }), 'error', `${FIELDS}.subnets`],
    ['one twice', cluster({ subnets: [named('a'), named('b'), named('a')] }), 'error', `${FIELDS}.subnets[2]`],
    ['two on 4.17', cluster({ subnets: subnets(2) }, { release: '4.17' }), 'warning', `${FIELDS}.subnets`],
  ],
  'machine-set-failure-domain': [
    ['an unknown name', cluster(inDomain('south')), 'error', `${FIELDS}.failureDomain.name`],
    [
      'domains that the document does not give',
      cluster(inDomain('south'), { spec: {} }),
      'warning',
      `${FIELDS}.failureDomain.name`,
    ],
  ],
  'failure-domain-in-use': [
    ['still referred to', [cluster(inDomain('south')), IN_SOUTH], 'error', DOMAINS],
    ['dropped along with its MachineSet', [cluster(undefined), IN_SOUTH], 'warning', DOMAINS],
  ],
  'machine-set-overridden': [
    ['other subnets', cluster({ ...inDomain('north'), subnets: subnets(2) }), 'warning', `${FIELDS}.subnets`],
    ['another cluster', cluster({ ...inDomain('north'), cluster: named('rack-2') }), 'warning', `${FIELDS}.cluster`],
  ],
  'machine-set-small': [
    ['2G, which is under 2Gi', cluster({ memorySize: '2G' }), 'warning', `${FIELDS}.memorySize`],
    ['a small disk', cluster({ systemDiskSize: '19Gi' }), 'warning', `${FIELDS}.systemDiskSize`],
    ['no CPU', cluster({ vcpusPerSocket: 0 }), 'warning', `${FIELDS}.vcpusPerSocket`],
  ],
};

it('has a case for every rule', () => {
  expect(Object.keys(CASES).sort()).toEqual(Object.keys(MACHINE_SET_RULES).sort());
});

describe.each(Object.entries(CASES))('%s', (rule, cases) => {
  it.each(cases)('%s', (_, documents, severity, path) => {
    const [document, previous] = [documents].flat();
    const verdict = verdictOf(document, { previous });
    expect(summary(verdict)).toEqual([`${severity} ${rule}`]);
    expect(verdict[`${severity}s`][0].path).toBe(path);
  });
});

it.each([
  ['32 subnets, without the gate', cluster({ subnets: subnets(32) })],
  ['one text as a name and as a UUID', cluster({ subnets: [named('a'), { type: 'uuid', uuid: 'a' }] })],
  [
    "its domain's own cluster and subnet",
    cluster({ ...inDomain('north'), cluster: named('rack-1'), subnets: subnets(1) }),
  ],
  ['the least sizes', cluster({ memorySize: '2048Mi', systemDiskSize: 20 * 2 ** 30, vcpuSockets: 1 })],
  ['an empty project', cluster({ project: { type: '' }, bootType: '' })],
  ['a move out of a domain that is removed', cluster(inDomain('north')), IN_SOUTH],
])('accepts %s', (_, document, previous) => {
  expect(summary(verdictOf(document, { previous }))).toEqual([]);
});

it('renders only the given fields, after the failure domains, in the order of the names', () => {
  const machineSets = {
    b: { providerSpec: inDomain('north') },
    empty: { providerSpec: {} },
    a: { providerSpec: { vcpuSockets: 4 } },
  };
  const machineSet = (name) => ({
    apiVersion: 'machine.openshift.io/v1beta1',
    kind: 'MachineSet',
    metadata: { name, namespace: 'openshift-machine-api' },
    spec: { template: { spec: { providerSpec: { value: machineSets[name].providerSpec } } } },
  });
  const { objects } = verdictOf(cluster(undefined, { machineSets })).rendered;
  expect(objects.map(({ kind }) => kind).slice(0, -2)).toEqual(['ConfigMap', 'Infrastructure', 'ConfigMap']);
  expect(objects.slice(-2)).toEqual([machineSet('a'), machineSet('b')]);
});
