import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { agentInfra } from '../../../scripts/agent-manifest.ts';
import { hubUrlProblem } from '../../../src/domain/install/hub-url.ts';
import { agentManifest } from '../../../src/domain/install/manifest.ts';
import { manifestOptionsSchema } from '../../../src/domain/install/options.ts';
import { rbacObjects } from '../../../src/domain/install/permissions.ts';

const manifest = (options = {}) =>
  agentManifest({
    cluster: 'a',
    hubUrl: 'https://hub.example.com',
    token: 'fce_x',
    document: {},
    objects: [],
    options,
  });
const podOf = (objects) => objects.at(-1).spec.template.spec;

it('has an up-to-date copy in infra/ (npm run generate)', () => {
  expect(readFileSync(new URL('../../../infra/agent.yaml', import.meta.url), 'utf8')).toBe(agentInfra());
});

it('merges, de-duplicates and sorts permissions, whatever their order', () => {
  const allow = (name, ...verbs) => ({ namespace: 'n', group: '', resource: 'configmaps', name, verbs });
  const permissions = [
    allow('c', 'watch', 'get'),
    allow('b', 'patch'),
    allow('a', 'get', 'watch'),
    allow('b', 'get', 'patch'),
  ];
  const objects = rbacObjects(permissions);
  expect(objects.map(({ kind }) => kind)).toEqual(['Role', 'RoleBinding']);
  expect(objects[0].rules).toEqual([
    { apiGroups: [''], resources: ['configmaps'], resourceNames: ['b'], verbs: ['get', 'patch'] },
    { apiGroups: [''], resources: ['configmaps'], resourceNames: ['a', 'c'], verbs: ['get', 'watch'] },
  ]);
  expect(rbacObjects(permissions.toReversed())).toEqual(objects);
});

it('limits every rule by name, but for lists and Events, where Kubernetes cannot', () => {
  const rules = manifest({ clusterOperator: true }).flatMap(({ rules = [] }) => rules);
  expect(rules.length).toBeGreaterThan(0);
  expect(rules.filter(({ resourceNames }) => !resourceNames?.length)).toEqual([
    { apiGroups: [''], resources: ['nodes'], verbs: ['list'] },
    ...[
      ['config.openshift.io', 'imagedigestmirrorsets'],
      ['config.openshift.io', 'imagetagmirrorsets'],
      ['machine.openshift.io', 'controlplanemachinesets'],
      ['machineconfiguration.openshift.io', 'machineconfigpools'],
    ].map(([group, resource]) => ({ apiGroups: [group], resources: [resource], verbs: ['list', 'watch'] })),
    { apiGroups: ['nmstate.io'], resources: ['nodenetworkstates'], verbs: ['list'] },
    { apiGroups: ['operator.openshift.io'], resources: ['imagecontentsourcepolicies'], verbs: ['list', 'watch'] },
    { apiGroups: [''], resources: ['events'], verbs: ['create'] },
  ]);
});

it("keeps a setting's $(NAME) from the kubelet's expansion", () => {
  const { env } = podOf(manifest({ noProxy: '$(FLEETCONF_TOKEN)' })).containers[0];
  expect(env).toContainEqual({ name: 'NO_PROXY', value: '$$(FLEETCONF_TOKEN)' });
});

it('refuses a CA bundle that holds a private key', () => {
  const hubCa = '-----BEGIN CERTIFICATE-----\n-----BEGIN PRIVATE KEY-----\n';
  expect(manifestOptionsSchema.safeParse({ hubCa }).error.issues[0].message).toContain('private key');
});

it.each(['https://hub.example.com/base', 'http://localhost:8787', 'http://127.0.0.1', 'http://[::1]:8787'])(
  'lets an agent dial %s',
  (url) => expect(hubUrlProblem(url)).toBeUndefined(),
);

it.each([
  ['http://hub.example.com', /Plain HTTP/],
  ['http://127.0.0.1.example.com', /Plain HTTP/],
  ['http://localhost.example.com', /Plain HTTP/],
  ['hub.example.com:8787', /must be like/],
  ['https://user:word@hub.example.com', /password/],
  ['https://hub.example.com/?a=b', /query/],
  ['https://hub.example.com/#top', /query/],
])('does not let an agent dial %s', (url, problem) => expect(hubUrlProblem(url)).toMatch(problem));

it.each([
  [undefined, 'Always'],
  ['registry.example.com:5000/fleetconf', 'Always'],
  ['registry.example.com/fleetconf:latest', 'Always'],
  ['registry.example.com:5000/fleetconf:0.2.0', 'IfNotPresent'],
  [`registry.example.com/fleetconf:latest@sha256:${'a'.repeat(64)}`, 'IfNotPresent'],
])('pulls the image %s: %s', (image, policy) => {
  expect(podOf(manifest({ image })).containers[0].imagePullPolicy).toBe(policy);
  expect(podOf(manifest({ image, imagePullPolicy: 'Never' })).containers[0].imagePullPolicy).toBe('Never');
});

it.each([{}, { hostNetwork: true }])('can be scheduled on a broken node, but not on a cordoned one: %j', (options) => {
  const { priorityClassName, tolerations } = podOf(manifest(options));
  const keys = tolerations.filter(({ effect }) => effect === 'NoSchedule').map(({ key }) => key);
  expect(priorityClassName).toBe('system-cluster-critical');
  expect(keys).toEqual(expect.arrayContaining(['node-role.kubernetes.io/master', 'node.kubernetes.io/not-ready']));
  expect(keys.filter((key) => !key || key.includes('unschedulable'))).toEqual([]);
});
