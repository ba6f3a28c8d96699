import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { evaluate } from '../../../src/domain/evaluation/evaluate.ts';
import { loadSchemas } from '../../../src/domain/evaluation/load-schemas.ts';
import { schemasIn } from '../../../src/domain/kinds/api-schemas.ts';
import {
  chrony,
  configMap,
  digestMirrors,
  file,
  image,
  machineConfig,
  manifest,
  pool,
  thing,
  withPools,
} from '../../support/objects.ts';

const MCO = 'machineconfiguration.openshift.io';
const verdict = (objects, { cluster, ...input } = {}) =>
  evaluate({ cluster: { release: '4.18', objects, ...cluster }, ...input }).verdict;
const found = (findings) =>
  findings
    .filter(({ rule }) => rule !== 'schema-unavailable')
    .map(({ rule, path }) => `${rule} ${path.replace(/^objects\[\D[^\]]*\]/, '')}`.trim());
const withFile = (more) => machineConfig('a', { files: [file('/etc/a', 'a', more)] });
const selector = { machineConfigPoolSelector: { matchLabels: { a: '' } } };
const kubelet = (spec) => manifest(`${MCO}/v1`, 'KubeletConfig', 'a', { spec: { ...selector, ...spec } });
const runtime = (containerRuntimeConfig) =>
  manifest(`${MCO}/v1`, 'ContainerRuntimeConfig', 'a', { spec: { ...selector, containerRuntimeConfig } });
const FILE = 'machine-config-ignition .spec.config.storage.files[0]';
const secret = manifest('v1', 'Secret', 'a', { stringData: { password: 'hunter2' } }, { namespace: 'apps' });

test.each([
  ['./manifests', 'object-entry objects[0]'],
  [{ kind: 'Thing', metadata: { name: 'a' } }, 'object-entry objects[0].apiVersion'],
  [manifest('example.com/v1', 'Thing', '../secrets'), 'object-entry objects[0].metadata.name'],
  [manifest('example.com/v1/../..', 'Thing', 'a'), 'object-entry objects[0].apiVersion'],
  [{ ...thing({}), $patch: 'replace' }, 'object-entry objects[0].$patch'],
  [{ variant: 'openshift', metadata: { name: 'a' } }, 'object-entry objects[0]'],
  [manifest('config.openshift.io/v1', 'Proxy', 'cluster'), 'object-has-part'],
  [configMap('cloud-provider-config', {}, 'openshift-config'), 'object-has-part'],
  [configMap('kube-cloud-config', {}, 'openshift-config-managed'), 'object-reserved'],
  [configMap('fleetconf-suspend', {}, 'fleetconf'), 'object-reserved'],
  [manifest('rbac.authorization.k8s.io/v1', 'ClusterRole', 'fleetconf-agent'), 'object-reserved'],
  [manifest('config.openshift.io/v1', 'ClusterVersion', 'version'), 'object-reserved'],
  [manifest('v1', 'ConfigMap', 'a'), 'object-field .metadata.namespace'],
  [configMap('a', { port: 80 }), 'object-field .data.port'],
  [manifest('config.openshift.io/v1', 'Image', 'mine'), 'object-field .metadata.name'],
  [thing({}, { 'fleetconf/effect': 'harmless' }), 'object-field .metadata.annotations.fleetconf/effect'],
  [thing({}, { 'fleetconf/owned': true }), 'object-field .metadata.annotations.fleetconf/owned'],
  [thing({}, { 'fleetconf/onwed': 'true' }), 'object-field .metadata.annotations.fleetconf/onwed'],
  [thing({ list: [{ $patch: 'delete' }] }), 'object-field .spec.list[0].$patch'],
  [thing({ size: 2 ** 63 }), 'object-field .spec.size'],
  [secret, 'hazard-inline-secret .stringData'],
  [
    machineConfig('a', { config: { ignition: { version: '3.5.0' } } }),
    'machine-config-ignition .spec.config.ignition.version',
  ],
  [withFile({ path: 'etc/a' }), `${FILE}.path`],
  [withFile({ contents: { source: 'https://example.com/a' } }), `${FILE}.contents.source`],
  [withFile({ contents: { source: 'data:;base64,YQ' } }), `${FILE}.contents.source`],
  [withFile({ contents: { source: 'data:,two words' } }), `${FILE}.contents.source`],
  [withFile({ contents: { source: 'data:,#comment' } }), `${FILE}.contents.source`],
  [withFile({ contents: { source: 'data:base64,YQ==' } }), `${FILE}.contents.source`],
  [withFile({ contents: { source: 'data:;base64,YQ==\n' } }), `${FILE}.contents.source`],
  [{ ...chrony('a'), kind: 'Machineconfig' }, 'object-field .kind'],
  [withFile({ contents: { inline: 'a' } }), `${FILE}.contents.inline`],
  [withFile({ contents: { source: 'data:,a', compression: 'gzip' } }), `${FILE}.contents.compression`],
  [withFile({ append: [{ source: 'data:,a' }] }), `${FILE}.append`],
  [withFile({ mode: '0644' }), `${FILE}.mode`],
  [withFile({ mode: 644 }), 'hazard-file-mode .spec.config.storage.files[0].mode'],
  [
    machineConfig('a', { files: [file('/a', ''), file('/a', '')] }),
    'machine-config-ignition .spec.config.storage.files[1].path',
  ],
  [machineConfig('a', { units: [{ name: 'chronyd' }] }), 'machine-config-ignition .spec.config.systemd.units[0].name'],
  [machineConfig('a', { kernelType: 'rt' }), 'node-config-field .spec.kernelType'],
  [kubelet({ machineConfigPoolSelector: {} }), 'node-config-field .spec.machineConfigPoolSelector'],
  [kubelet({ kubeletConfig: { clusterDNS: ['10.0.0.1'] } }), 'node-config-field .spec.kubeletConfig.clusterDNS'],
  [runtime({ pidsLimit: 10 }), 'node-config-field .spec.containerRuntimeConfig.pidsLimit'],
  [runtime({ logSizeMax: '8Ki' }), 'node-config-field .spec.containerRuntimeConfig.logSizeMax'],
  [
    image({ blockedRegistries: ['https://a.example.org'] }),
    'registry-config .spec.registrySources.blockedRegistries[0]',
  ],
])('refuses %j', (object, finding) => {
  expect(found(verdict([object]).errors)).toEqual([finding]);
});

test('takes what the operator takes', () => {
  const packed = { source: `data:;base64,${gzipSync('a').toString('base64')}`, compression: 'gzip' };
  const files = [
    file('/a', '', { contents: packed }),
    file('/b', '', { mode: 0o4755, contents: { source: 'data:,a%20b' } }),
    { path: '/c' },
  ];
  const objects = [
    machineConfig('a', { files }),
    runtime({ logSizeMax: '50Mi', pidsLimit: 0 }),
    kubelet({ kubeletConfig: { maxPods: 500 } }),
  ];
  const { errors, warnings } = verdict(objects);
  expect(found([...errors, ...warnings])).toEqual([]);
});

test('refuses two entries of one object, whatever their versions, and two policies for one source', () => {
  expect(found(verdict([thing({}), { ...thing({}), apiVersion: 'example.com/v2' }]).errors)).toEqual([
    'object-duplicate objects[1]',
  ]);
  const blocking = digestMirrors('b', 'm.example.net');
  blocking.spec.imageDigestMirrors[0].mirrorSourcePolicy = 'NeverContactSource';
  expect(found(verdict([digestMirrors('a', 'n.example.net'), blocking]).errors)).toEqual([
    'registry-config .spec.imageDigestMirrors[0]',
  ]);
});

test('refuses too many objects, and too large ones', () => {
  const many = (count, size) => Array.from({ length: count }, (_, i) => configMap(`c${i}`, { a: 'x'.repeat(size) }));
  expect(verdict(many(200, 2400)).errors).toEqual([]);
  for (const count of [201, 5000])
    expect(verdict(many(count, 1)).errors).toMatchObject([
      { rule: 'schema-limit', message: expect.stringContaining('200') },
    ]);
  expect(verdict(many(3, 180_000)).errors).toMatchObject([
    { rule: 'schema-limit', message: expect.stringContaining('512 KiB') },
  ]);
});

test('a pasted object, or a pasted List, renders as the clean one does', () => {
  const clean = pool('infra');
  const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': '{}' };
  const metadata = {
    ...clean.metadata,
    annotations,
    namespace: 'default',
    uid: 'u',
    resourceVersion: '1',
    creationTimestamp: null,
    ownerReferences: [{ uid: 'v' }],
  };
  const pasted = {
    ...clean,
    metadata,
    spec: { ...clean.spec, paused: true, configuration: { name: 'rendered' } },
    status: { machineCount: 1 },
  };
  const { rendered, warnings } = verdict([{ apiVersion: 'v1', kind: 'List', items: [pasted] }]);
  expect(rendered.objects).toEqual([clean]);
  expect(found(warnings)).toEqual(['object-unmanaged-field .spec.paused']);
});

test('objects are written in an order that works, whatever the order of the list', () => {
  const objects = [thing({}), pool('infra'), chrony('a'), configMap('a', {}), manifest('v1', 'Namespace', 'apps')];
  const { rendered } = verdict(objects);
  expect(rendered.objects.map(({ kind }) => kind)).toEqual([
    'Namespace',
    'ConfigMap',
    'MachineConfig',
    'MachineConfigPool',
    'Thing',
  ]);
  expect(verdict(objects.toReversed()).rendered).toEqual(rendered);
});

test('a Namespace cannot leave before what is in it, unless the agent only found it', () => {
  const previous = { objects: [manifest('v1', 'Namespace', 'apps'), configMap('a', {})] };
  expect(found(verdict([configMap('a', {})], { previous }).errors)).toEqual(['object-in-use']);
  const live = { managedObjects: { 'Namespace/apps': { origin: 'found' } } };
  expect(verdict([configMap('a', {})], { previous, live }).errors).toEqual([]);
});

test('what only the installer can set is refused on a cluster that exists, in either direction', () => {
  const disks = machineConfig('a', {
    config: { ignition: { version: '3.2.0' }, storage: { disks: [{ device: '/dev/sda' }] } },
  });
  expect(found(verdict([disks]).warnings)).toEqual(['hazard-irreconcilable']);
  expect(found(verdict([disks], { previous: {} }).errors)).toEqual(['hazard-irreconcilable']);
  expect(found(verdict([], { previous: { objects: [disks] } }).errors)).toEqual(['hazard-irreconcilable']);
  expect(verdict([disks], { previous: { objects: [disks] } }).errors).toEqual([]);
});

test('a stored Secret stays writable, and a new value is refused again', () => {
  const previous = { objects: [secret] };
  expect(verdict([secret], { previous }).rendered.objects[0].data).toEqual({ password: 'aHVudGVyMg==' });
  expect(verdict([secret], { previous }).errors).toEqual([]);
  expect(verdict([{ ...secret, stringData: { password: 'other' } }], { previous }).valid).toBe(false);
});

test('warns of a MachineConfig for no pool, once the pools are known', () => {
  expect(found(verdict([chrony('a', { role: 'wroker' })], { live: withPools() }).warnings)).toEqual([
    'machine-config-no-pool',
  ]);
});

test('warns of text that looks like a reference, and of no other', () => {
  const { warnings } = verdict([thing({ a: '${vars.a | quote}', b: '${var.b}', c: '${MAINPID} ${name}' })]);
  expect(found(warnings)).toEqual(['object-reference .spec.a', 'object-reference .spec.b']);
});

describe("the cluster's CRD", () => {
  const spec = {
    type: 'object',
    required: ['size'],
    properties: {
      size: { type: 'integer', maximum: 9 },
      id: { type: 'string', 'x-kubernetes-validations': [{ rule: 'self == oldSelf' }] },
    },
  };
  const openAPIV3Schema = {
    type: 'object',
    properties: { spec },
    'x-kubernetes-validations': [{ rule: "self.metadata.name == 't'" }],
  };
  const crd = {
    spec: { group: 'example.com', names: { kind: 'Thing' }, versions: [{ name: 'v1', schema: { openAPIV3Schema } }] },
  };
  const apis = { 'example.com/v1': { Thing: { resource: 'things' } } };
  const schemas = loadSchemas({ ...schemasIn(crd, () => true), apis });

  test.each([
    [{ size: 1 }, []],
    [{ size: 10 }, ['schema-range .spec.size']],
    [{ size: 1, colour: 'red' }, ['schema-unknown-field .spec.colour']],
    [{}, ['schema-required .spec.size']],
  ])('judges %j', (fields, findings) => {
    const { errors, warnings } = verdict([thing(fields)], { schemas });
    expect(found(errors)).toEqual(findings);
    expect(warnings).toEqual([]);
  });

  test('quotes no value of an object with a secret, and tells the agent to do the same', () => {
    const size = '-----BEGIN PRIVATE KEY-----\nhunter2';
    expect(verdict([thing({ size })], { schemas }).errors).toMatchObject([
      { message: expect.not.stringContaining('hunter2') },
    ]);
    expect(verdict([thing({ size })]).rendered.handling).toMatchObject([{ confidential: true }]);
  });

  test('ratchets, and keeps a field that may not change', () => {
    const previous = { objects: [thing({ size: 10, id: 'a' })] };
    expect(verdict([thing({ size: 10, id: 'a' })], { schemas, previous }).errors).toEqual([]);
    expect(found(verdict([thing({ size: 1, id: 'b' })], { schemas, previous }).errors)).toEqual([
      'schema-transition .spec.id',
    ]);
  });

  test('a kind that the cluster lacks is named, and differs from one with no schema', () => {
    const rules = (object, input) => verdict([object], input).warnings.map(({ rule, message }) => `${rule} ${message}`);
    expect(rules(chrony('a'), {})).toEqual([expect.stringMatching(/^schema-unavailable .*MachineConfig/)]);
    expect(rules(chrony('a'), { schemas })).toEqual([expect.stringMatching(/^object-kind-missing .*not installed/)]);
    expect(rules({ ...thing({}), apiVersion: 'example.com/v2' }, { schemas })).toEqual([
      expect.stringContaining('only in example.com/v1'),
    ]);
  });
});
